//===- Profile.h - When things ran ------------------------------*- C++ -*-===//

#ifndef LATTEN_RUNTIME_PROFILE_H
#define LATTEN_RUNTIME_PROFILE_H

#include "llvm/ADT/StringSet.h"

#include <atomic>
#include <chrono>
#include <deque>

namespace latten {

/// Collects the spans of every thread, from its creation until it is stopped.
/// Any number can do so at once.
class Profile {
public:
  using Clock = std::chrono::steady_clock;
  struct Event {
    const char *category;
    llvm::StringRef name;
    uint64_t thread;
    Clock::time_point start, end;
  };
  /// Later events are only counted, so a forgotten profile takes under 50 MB.
  static constexpr size_t MaxEvents = 1'000'000;

  Profile();
  ~Profile() { stop(); }
  Profile(const Profile &) = delete;
  Profile &operator=(const Profile &) = delete;
  /// After this, the fields can be read.
  void stop();

  Clock::time_point start = Clock::now();
  std::deque<Event> events;
  int64_t numDropped = 0;

private:
  friend class ProfileSpan;
  static void record(const Event &event) noexcept;
  static inline constinit std::atomic<bool> isAnyActive = false;

  /// Events outlive the plans that named them.
  llvm::StringSet<> names;
};

/// Times its own life. Without a profile, that costs a load and two branches.
class ProfileSpan {
public:
  ProfileSpan(const char *category, llvm::StringRef name)
      : category(category), name(name) {
    if (Profile::isAnyActive.load(std::memory_order_relaxed)) [[unlikely]]
      start = Profile::Clock::now();
  }
  ~ProfileSpan() {
    if (start) [[unlikely]]
      finish();
  }
  ProfileSpan(const ProfileSpan &) = delete;
  ProfileSpan &operator=(const ProfileSpan &) = delete;

private:
  void finish() const;

  const char *category;
  llvm::StringRef name;
  std::optional<Profile::Clock::time_point> start;
};

} // namespace latten

#endif // LATTEN_RUNTIME_PROFILE_H
