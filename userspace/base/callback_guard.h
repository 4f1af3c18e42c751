// Disables the callbacks of an object when that object is destroyed.
#pragma once

#include <memory>
#include <utility>

namespace papc {

class CallbackGuard {
 public:
  template <typename Callback>
  auto guard(Callback callback) const {
    return [alive = std::weak_ptr(token_), guarded = std::move(callback)](auto&&... arguments) {
      if (!alive.expired()) guarded(std::forward<decltype(arguments)>(arguments)...);
    };
  }

 private:
  std::shared_ptr<char> token_ = std::make_shared<char>();
};

}  // namespace papc
