// Many small programs in one, since each takes half a minute to compile. `way` picks one.
functions {
#include likelihood.stanfunctions
  real bare_lpdf(real y, real scale) {
    return normal_lupdf(y | 0, scale);
  }
}
data {
  int way;
  int N;
  vector[N] y;
  real checked;  // This name and the next are those of classes in a C++ translation.
  real Base;
  int none;
  matrix[none, 2] no_rows;
  array[none] int no_counts;
  real wall;
}
parameters {
  real<lower=0, upper=1> w;
  vector[none] nothing;
}
model {
  w ~ beta(checked, Base);
  if (way == 1) {
    add_likelihood_lp(y, w);
  } else if (way == 2) {
    for (n in 1:N) target += log_mix(w, normal_lpdf(y[n] | 0, 1), normal_lpdf(y[n] | 0, 10));
  } else if (way == 3) {
    for (n in 1:N) target += log_mix(w, normal_lupdf(y[n] | 0, 1), normal_lupdf(y[n] | 0, 10));
  } else if (way == 4) {
    for (n in 1:N) target += log_mix(w, bare_lupdf(y[n] | 1), bare_lupdf(y[n] | 10));
  } else if (way == 5) {
    target += w * normal_lupdf(y | 0, 1);
  } else if (way == 6) {
    if (w > 0.95) y ~ normal(0, 1);
  } else if (way == 7) {
    if (w > wall) reject("past the wall");
  } else if (way == 8) {
    if (w > wall) fatal_error("past the wall");
  } else if (way == 9) {
    target += y[N + (w > wall)] * 0;
  } else if (way == 10) {
    y[1] ~ normal(w, 1) T[0, ];
  } else if (way == 11) {
    target += log(w - wall);
  } else if (way == 12) {
    {3, 4} ~ binomial({9, 14}, w);
  } else if (way == 13) {
    target += 0.5 * normal_lpdf(y[2:4] | w, 1);
  }
}
#include quantities.stan
