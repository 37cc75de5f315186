// What the translation of every model starts with.
#include <stan/model/model_header.hpp>
#include <stan/io/array_var_context.hpp>

namespace crosscheck {

// While this is set, it collects each statement's number and what that statement adds to target.
inline thread_local std::vector<double>* increments = nullptr;

template <typename T>
struct Recorder {
  stan::math::accumulator<T>& target;
  int statement;

  template <typename S>
  void add(const S& increment) {
    if (increments) {
      stan::math::accumulator<T> alone;
      alone.add(increment);
      increments->insert(increments->end(), {double(statement), stan::math::value_of(alone.sum())});
    }
    target.add(increment);
  }
};

template <typename T>
Recorder<T> at(stan::math::accumulator<T>& target, int statement) {
  return {target, statement};
}

// Stan's own base class would compile the density sixteen times, for samplers that are not used.
struct Base : stan::model::prob_grad {
  using prob_grad::prob_grad;
};

}  // namespace crosscheck
