//===- Profile.cpp - When things ran --------------------------------------===//

#include "latten/Runtime/Profile.h"
#include "latten/Runtime/Fork.h"

#include "llvm/Support/Threading.h"

#include <mutex>

using namespace latten;

namespace {
/// Never destroyed, since a profile in a global is stopped late.
struct Active {
  static Active &get() {
    static auto *active = new Active;
    return *active;
  }
  std::mutex mutex;
  std::vector<Profile *> profiles;
};
} // namespace

[[gnu::constructor]] static void prepareForForks() {
  holdAcrossForks(ForkStage::Profiles,
                  []() -> auto & { return Active::get().mutex; });
}

Profile::Profile() {
  Active &active = Active::get();
  std::lock_guard lock(active.mutex);
  active.profiles.push_back(this);
  isAnyActive = true;
}

void Profile::stop() {
  Active &active = Active::get();
  std::lock_guard lock(active.mutex);
  std::erase(active.profiles, this);
  isAnyActive = !active.profiles.empty();
}

void Profile::record(const Event &event) noexcept {
  Active &active = Active::get();
  std::lock_guard lock(active.mutex);
  for (Profile *profile : active.profiles) {
    if (event.start < profile->start)
      continue;
    if (profile->events.size() == MaxEvents)
      ++profile->numDropped;
    else
      profile->events.emplace_back(event).name =
          profile->names.insert(event.name).first->getKey();
  }
}

void ProfileSpan::finish() const {
  Profile::Clock::time_point end = Profile::Clock::now();
  Profile::record({category, name, llvm::get_threadid(), *start, end});
}
