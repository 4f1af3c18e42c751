// One page in headless Chromium, driven by the DevTools protocol over a pipe. CHROMIUM may name the program.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { pathToFileURL } from 'node:url';

const FLAGS = [
  '--headless',
  '--remote-debugging-pipe',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--window-size=1440,1200',
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []), // it does not start as root otherwise
];

const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, ' ': 32, End: 35, Home: 36, ArrowUp: 38, ArrowDown: 40 };

export class Browser {
  #child;
  #ended;
  #session;
  #ids = 0;
  #waiting = new Map();
  // Since the last open(): exceptions, policy violations and other complaints; and the URLs asked for.
  problems = [];
  requests = [];

  // `home` is a folder for the browser's own files.
  static async start(home) {
    const browser = new Browser(home);
    const { targetId } = await browser.send('Target.createTarget', { url: 'about:blank' });
    browser.#session = (await browser.send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await browser.send(`${domain}.enable`);
    return browser;
  }

  constructor(home) {
    this.#child = spawn(process.env.CHROMIUM ?? 'chromium', [...FLAGS, `--user-data-dir=${home}/profile`], {
      env: { PATH: process.env.PATH, HOME: home },
      stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
    });
    this.#ended = once(this.#child, 'close');
    let unread = '';
    this.#child.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      for (const message of messages) this.#take(JSON.parse(message));
    });
  }

  #take(message) {
    const { id, method, params } = message;
    if (method === 'Runtime.exceptionThrown') this.problems.push(params.exceptionDetails.exception.description);
    if (method === 'Log.entryAdded') this.problems.push(params.entry.text);
    if (method === 'Network.requestWillBeSent') this.requests.push(params.request.url);
    this.#waiting.get(id ?? method)?.(message);
  }

  // The answer with this id, or the next event of this name.
  #next(key) {
    const gone = this.#ended.then(() => ({ error: { message: 'the browser has ended' } }));
    return Promise.race([new Promise((resolve) => this.#waiting.set(key, resolve)), gone]);
  }

  async send(method, params = {}) {
    const id = ++this.#ids;
    this.#child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    const { result, error } = await this.#next(id);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async #load(method, params) {
    const loaded = this.#next('Page.loadEventFired');
    await this.send(method, params);
    await loaded;
  }

  async open(file, fragment = '') {
    // A change of only the fragment would not load the page again.
    await this.#load('Page.navigate', { url: 'about:blank' });
    this.problems = [];
    this.requests = [];
    await this.#load('Page.navigate', { url: pathToFileURL(file).href + fragment });
  }

  reload() {
    return this.#load('Page.reload');
  }

  // Moves by `delta` entries in the history of this page.
  traverseHistory(delta) {
    return this.run((steps) => new Promise((resolve) => {
      window.addEventListener('popstate', () => resolve(), { once: true });
      history.go(steps);
    }), delta);
  }

  async setViewport(width, height) {
    await this.send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });
    await this.waitForLayout();
  }

  // A ResizeObserver runs in the first frame, and what it schedules in the second.
  waitForLayout() {
    return this.run(async () => {
      for (let frame = 0; frame < 3; ++frame) await new Promise(requestAnimationFrame);
    });
  }

  // Each of `keys` is in KEY_CODES.
  async pressKeys(...keys) {
    for (const key of keys) {
      const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };
      await this.send('Input.dispatchKeyEvent', { type: 'keyDown', ...event, text: { Enter: '\r', ' ': ' ' }[key] });
      await this.send('Input.dispatchKeyEvent', { type: 'keyUp', ...event });
    }
  }

  // Types at the focus.
  typeText(text) {
    return this.send('Input.insertText', { text });
  }

  // Writes NAME-light.png and NAME-dark.png to the directory that PAPC_SCREENSHOTS names, if it is set.
  async saveScreenshots(name) {
    if (!process.env.PAPC_SCREENSHOTS) return;
    await this.waitForLayout();
    for (const value of ['dark', 'light']) {
      await this.send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value }] });
      const { data } = await this.send('Page.captureScreenshot');
      fs.writeFileSync(`${process.env.PAPC_SCREENSHOTS}/${name}-${value}.png`, data, 'base64');
    }
  }

  // Runs a function in the page.
  async run(action, ...args) {
    const expression = `(${action})(...${JSON.stringify(args)})`;
    const answer = await this.send('Runtime.evaluate', { expression, returnByValue: true, awaitPromise: true });
    if (answer.exceptionDetails) throw new Error(answer.exceptionDetails.exception.description);
    return answer.result.value;
  }

  texts(selector) {
    return this.run((css) => [...document.querySelectorAll(css)].map((element) => element.textContent), selector);
  }

  // Drags the mouse across the first match that holds `text`, between two fractions of its width.
  async drag(selector, from, to, text = '') {
    const locate = (css, part) => {
      const element = [...document.querySelectorAll(css)].find((match) => match.textContent.includes(part));
      element.scrollIntoView({ block: 'center' });
      return element.getBoundingClientRect().toJSON();
    };
    const { x, y, width, height } = await this.run(locate, selector, text);
    for (const [type, at] of Object.entries({ mousePressed: from, mouseReleased: to })) {
      const point = { x: x + width * at, y: y + height / 2 };
      await this.send('Input.dispatchMouseEvent', { type, ...point, button: 'left', clickCount: 1 });
    }
  }

  click(selector, text) {
    return this.drag(selector, 0.5, 0.5, text);
  }

  // Sets a text field or a list.
  enter(selector, value) {
    const set = (css, text) =>
      Object.assign(document.querySelector(css), { value: text }).dispatchEvent(new Event('input'));
    return this.run(set, selector, value);
  }

  async close() {
    this.#session = undefined;
    await this.send('Browser.close');
    await this.#ended;
  }
}
