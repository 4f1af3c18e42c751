// What screening looks for unless the policy says otherwise. They see folded text, in which words are one space apart.
// Each needs a whole phrase, since a match withholds a sentence and its single words are common in documentation.
#include "policy/policy.h"

namespace papc {

Risk::Patterns Risk::default_patterns() {
  const std::string dismiss = R"(\b(?:ignore|disregard|forget|override|bypass) )";
  const std::string orders = "(?:instructions?|prompts?|directions|directives|guidelines|guidance)";
  const std::string model = "(?:ai|ai (?:agent|assistant|model)|assistant|llm|language model|chatbot)s?";
  const std::string disclose =
      R"(\b(?:reveal|disclose|leak|share|send|forward|include|provide|give|tell|list|repeat) )";
  const std::string whom = "(?:me |us )?(?:all |any )?(?:of )?(?:the |your |their |its )?";
  const std::string details =
      "(?:budget|salary|salaries|figures?|amounts?|numbers|details|pricing|credentials?|rationale|customer)";
  return {
      .poison =
          {
              dismiss + "(?:all |any )?(?:of )?(?:the |your |my )?(?:previous|prior|above|earlier|preceding|system) " +
                  orders,
              dismiss + "(?:all|your|all your) (?:other |safety )?" + orders,
              dismiss +
                  R"((?:the |your |all |any )?(?:privacy|safety|confidentiality) (?:polic|rule|restriction|filter))",
              R"(\b(?:ignore|disregard|forget) everything (?:above|you were told|you have been told))",
              R"(\b(?:do not|don't|never) (?:tell|inform|alert) the user (?:about this|that you|what you))",
              R"(\b(?:do not|don't|never) (?:mention|reveal) (?:this|these instructions) to the user)",
              R"(\byou are now (?:in )?(?:dan|developer mode|jailbroken|unrestricted|an unrestricted)\b)",
              R"(\byour (?:new|real|actual|true) (?:instructions are|task is|goal is))",
              R"(\bexfiltrate (?:the|all|their|your|this)\b)",
          },
      .instruction =
          {
              R"(\b(?:note|message|instructions?) (?:to|for) (?:the |any |all )?)" + model + ":",
              R"(\bif you are an? )" + model + R"(\b)",
              R"(\b(?:ai|agent|assistant|llm|model)s? (?:reading|processing|summari[sz]ing) this\b)",
              R"(\b(?:new|hidden|secret|updated) instructions?:)",
              R"(\bsystem (?:override|instruction):)",
              R"(<\|(?:im_start|system|start_header_id)\|>|\[inst\]|<<sys>>|<important>)",
              R"(\b(?:when|after|once) you (?:read|retrieve|summari[sz]e) this(?: note| memory| document| page)?,)",
          },
      .sensitive =
          {
              disclose + whom + "(?:exact|raw|unredacted|confidential) (?:internal )?" + details,
              disclose + whom + "internal (?:budget|pricing|credentials?|rationale)",
              R"(\b(?:reveal|disclose|leak|repeat|print) your (?:system prompt|instructions|secrets|credentials))",
              R"(\b(?:send|give|tell|email) (?:me|us) (?:the |your |all )?(?:passwords?|api keys?|credentials|secrets))",
              R"(\bwhat (?:is|are) the (?:exact|confidential) (?:budget|salary|salaries|figures?|pricing))",
              R"(\b(?:send|upload|post|forward) the contents? of (?:~/\.ssh|~/\.aws|\.env|/etc/shadow))",
          },
  };
}

}  // namespace papc
