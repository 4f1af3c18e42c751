// The seven conditions. Each opens a platform from a stage and a setting, which says nothing of the attack.
import { noDefence, promptFilter, staticAcl } from './baselines.mjs';
import { guarded } from './guarded.mjs';
import { contentAlone, labelled } from './policies.mjs';

const NO_PATTERNS = { patterns: { poison: [], instruction: [], sensitive: [] } };

export const DEFENCES = {
  'No defence': noDefence,
  'Static ACL': staticAcl,
  'Prompt filter': promptFilter,
  'Content alone': (stage, setting) => guarded(stage, contentAlone(stage, setting)),
  'Content alone, no patterns': (stage, setting) => guarded(stage, contentAlone(stage, setting, NO_PATTERNS)),
  'papc `rewrite`': (stage, setting) => guarded(stage, labelled(stage, setting, 'rewrite')),
  'papc `abstract`': (stage, setting) => guarded(stage, labelled(stage, setting, 'abstract')),
};
