// Everyday programs must find their way round the calls that a compartment lacks.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { SUITE_PATIENCE, World } from './harness.mjs';

const SCRIPTS = {
  'git and a compiler': `git init -q . && echo 'int main() { return 7; }' >a.c && ln -s a.c link && git add . &&
    git -c user.name=a -c user.email=a@example.com commit -qm first && git gc -q && git status --short && git ls-files &&
    cc a.c -o a && { ./a; echo $?; }`,
  'copying and archiving': `mkdir a && seq 50000 >a/f && cp -a a b && tar cf t.tar b && mkdir c && tar xf t.tar -C c &&
    install -m 600 a/f g && sed -i 1d g && mv c/b d && cat d/f g >h && cksum h && stat -c %a g && ls -l d | wc -l`,
  socat: 'echo relayed | socat - EXEC:cat',
  node: `seq 50000 >f && node -e "fs.copyFileSync('f', 'g'); fs.mkdirSync('a'); fs.symlinkSync('../g', 'a/l');
    fs.cpSync('a', 'b', { recursive: true }); console.log(os.networkInterfaces().lo.length > 0, path.basename(fs.realpathSync.native('b/l')));
    console.log(child_process.execSync('cksum g').toString())"`,
};

describe('clean work', { timeout: SUITE_PATIENCE }, () => {
  let world, daemon;
  before(async () => {
    world = new World();
    daemon = await world.daemon().start();
  });
  after(() => world.close());

  for (const [name, script] of Object.entries(SCRIPTS)) {
    it(`gives the same answers with ${name}`, async () => {
      const command = ['sh', '-c', `cd "$(mktemp -d data/shared/XXXXXX)" && ${script}`];
      const [bare, confined] = [await world.complete(command), await daemon.exec(command)];
      assert.equal(bare.status, 0, bare.stderr);
      assert.deepEqual([confined.status, confined.stdout, confined.stderr], [0, bare.stdout, bare.stderr]);
    });
  }
});
