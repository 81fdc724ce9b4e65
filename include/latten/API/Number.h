//===- Number.h - A number that may change between calls --------*- C++ -*-===//

#ifndef LATTEN_API_NUMBER_H
#define LATTEN_API_NUMBER_H

#include "latten/Support/Scalar.h"

#include <memory>

namespace latten {

/// A `Scalar` that remembers if it comes from an argument of a compiled
/// function. Later calls then compute it anew, and need no new recording.
class Number {
public:
  Number(Scalar value) : value(value) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Number(T value) : value(value) {}

  /// The value. The function that is being compiled records again for a call in
  /// which it differs.
  Scalar read() const;
  template <typename T>
  T as() const {
    return read().as<T>();
  }
  /// The value in this call, on which nothing that is recorded may depend but
  /// its category: bool, integer or float.
  Scalar peek() const { return value; }
  bool isVariable() const { return static_cast<bool>(origin); }

  /// It may depend only on its operands, and gives none if it has no answer.
  using Function = std::optional<Scalar> (*)(Scalar, Scalar);
  /// `function` of the two, now and in each later call.
  static std::optional<Number> apply(Function function, const Number &lhs,
                                     const Number &rhs = 0);

  // Two integers give an int64, which wraps around, except under `/`, `pow` and
  // `sqrt`. Anything else gives a double. A comparison makes the function
  // record again only when its answer changes.
  friend Number operator+(const Number &lhs, const Number &rhs) {
    return lhs.plus(rhs);
  }
  friend Number operator-(const Number &lhs, const Number &rhs) {
    return lhs.minus(rhs);
  }
  friend Number operator*(const Number &lhs, const Number &rhs) {
    return lhs.times(rhs);
  }
  friend Number operator/(const Number &lhs, const Number &rhs) {
    return lhs.over(rhs);
  }
  friend Number operator-(const Number &x) { return x.times(-1); }
  friend Number pow(const Number &base, const Number &exponent) {
    return base.toThe(exponent);
  }
  friend Number sqrt(const Number &x) { return x.root(); }
  friend bool operator==(const Number &lhs, const Number &rhs) {
    return lhs.equals(rhs);
  }
  friend bool operator!=(const Number &lhs, const Number &rhs) {
    return !lhs.equals(rhs);
  }
  friend bool operator<(const Number &lhs, const Number &rhs) {
    return lhs.isBelow(rhs);
  }
  friend bool operator>(const Number &lhs, const Number &rhs) {
    return rhs.isBelow(lhs);
  }
  friend bool operator<=(const Number &lhs, const Number &rhs) {
    return lhs.isAtMost(rhs);
  }
  friend bool operator>=(const Number &lhs, const Number &rhs) {
    return rhs.isAtMost(lhs);
  }

private:
  friend class Recorder;
  struct Origin {
    uint64_t recorder;
    int slot;
  };

  Number plus(const Number &other) const;
  Number minus(const Number &other) const;
  Number times(const Number &other) const;
  Number over(const Number &other) const;
  Number toThe(const Number &other) const;
  Number root() const;
  bool equals(const Number &other) const;
  bool isBelow(const Number &other) const;
  bool isAtMost(const Number &other) const;

  Scalar value;
  std::shared_ptr<const Origin> origin;
};

} // namespace latten

#endif // LATTEN_API_NUMBER_H
