#include "mediation/schema.h"

#include <gtest/gtest.h>

#include "base/fd.h"

namespace papc {
namespace {

TEST(Conforms, ChecksKeywords) {
  struct Case {
    const char* schema;
    const char* valid;
    const char* invalid;
  };
  const std::vector<Case> cases = {
      {R"({"properties":{"n":{"type":"number"}},"required":["n"]})", R"({"n":1})", R"({"n":"1"})"},
      {R"({"properties":{"pattern":true},"additionalProperties":false})", R"({"pattern":1})", R"({"b":1})"},
      {R"({"items":{"enum":["a",1]},"uniqueItems":true})", R"(["a",1])", R"(["1"])"},
      {R"({"uniqueItems":true})", "[[1],[2]]", "[[1],[1]]"},
      {R"({"prefixItems":[{"const":1}],"items":{"type":["string","null"]}})", R"([1,"a",null])", "[1,2]"},
      {R"({"pattern":"^(?!x)\\u0061+$","maxLength":3})", R"("aa")", R"("ab")"},
      {R"({"patternProperties":{"^x":{"minimum":2}},"additionalProperties":false})", R"({"x1":2})", R"({"y":2})"},
      {R"({"propertyNames":{"pattern":"^a"}})", R"({"ab":1})", R"({"b":1})"},
      {R"({"oneOf":[{"multipleOf":2},{"multipleOf":3}]})", "4", "6"},
      {R"({"if":{"type":"string"},"then":{"minLength":2},"else":{"not":{"const":0}}})", "1", "0"},
      {R"({"dependentRequired":{"a":["b"],"c":["d"]}})", R"({"a":1,"b":1})", R"({"c":1,"b":1})"},
      {R"({"$ref":"#/$defs/t","$defs":{"t":{"type":"array","items":{"$ref":"#"}}}})", "[[],[[]]]", "[[1]]"},
  };
  for (const auto& [schema, valid, invalid] : cases) {
    EXPECT_TRUE(conforms(schema, valid)) << schema;
    EXPECT_FALSE(conforms(schema, invalid)) << schema;
  }
}

TEST(Conforms, IsFalseForWhatCannotBeChecked) {
  for (const char* schema : {"", "7", R"({"$ref":"other.json"})", R"({"$ref":"#/absent"})", R"({"$ref":"#"})",
                             R"({"not":{"$ref":"#"}})", R"({"pattern":"("})", R"({"multipleOf":0})", R"({"type":[{}]})",
                             R"({"type":"wrong"})", R"({"anyOf":3})", R"({"unevaluatedProperties":false})"}) {
    EXPECT_FALSE(conforms(schema, "1")) << schema;
  }
  EXPECT_FALSE(conforms("{}", std::string(100'000, '[') + std::string(100'000, ']')));
}

TEST(Conforms, GivesUpOnCostlySchemas) {
  EXPECT_FALSE(conforms(R"({"not":{"pattern":"^(a+)+$"}})", '"' + std::string(100, 'a') + "b\""));
  std::string doubling = R"({"$ref":"#/d/0","d":[)";
  for (int level = 1; level <= 60; ++level) {
    const std::string next = R"({"$ref":"#/d/)" + std::to_string(level) + "\"}";
    doubling.append(R"({"allOf":[)").append(next).append(",").append(next).append("]},");
  }
  EXPECT_FALSE(conforms(doubling + "true]}", "1"));
}

TEST(Conforms, HoldsTheBuiltInProfilesToThePolicySchema) {
  const std::string schema = read_file(PAPC_SOURCE_DIR "/policies/policy.schema.json");
  const auto policy = [](const std::string& profile) {
    return R"({"version":1,"owners":{},"principals":{},"places":[],"servers":{"a":{"profile":)" + profile + "}}}";
  };
  for (const std::string name : {"filesystem", "memory", "git", "fetch", "mailbox"}) {
    EXPECT_TRUE(conforms(schema, policy(read_file(PAPC_SOURCE_DIR "/policies/profiles/" + name + ".json")))) << name;
  }
  EXPECT_FALSE(conforms(schema, policy(R"("other")")));
}

}  // namespace
}  // namespace papc
