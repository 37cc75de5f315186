// Each family takes a real m and a positive s, as in censoring.py.
data {
  int family, N, is_censored, has_low, has_high, below, above;
  vector[N] y;
  real low, high;
}
transformed data {
  array[N] int k = to_int(to_array_1d(y));
  int first = has_low ? to_int(low) : 0, last = has_high ? to_int(high) : 1000000;
  real from = has_low ? low : negative_infinity(), to = has_high ? high : positive_infinity();
}
parameters {
  real m;
  real<lower=0> s;
}
model {
  m ~ normal(0, 2);
  s ~ lognormal(0, 0.5);
  if (is_censored) {
    if (family == 1) target += normal_lpdf(y | m, s) + above * normal_lccdf(high | m, s);
    if (family == 2) target += weibull_lpdf(y | s, exp(m)) + above * weibull_lccdf(high | s, exp(m));
    if (family == 3) target += gamma_lpdf(y | s, exp(m)) + above * gamma_lccdf(high | s, exp(m));
    if (family == 4) target += poisson_lpmf(k | 4 * s) + above * poisson_lccdf(last - 1 | 4 * s);
    if (has_low && family == 1) target += below * normal_lcdf(low | m, s);
    if (has_low && family == 2) target += below * weibull_lcdf(low | s, exp(m));
    if (has_low && family == 3) target += below * gamma_lcdf(low | s, exp(m));
    if (has_low && family == 4) target += below * poisson_lcdf(first | 4 * s);
  } else if (has_high) {
    if (family == 1) y ~ normal(m, s) T[from, to];
    if (family == 2) y ~ weibull(s, exp(m)) T[from, to];
    if (family == 3) y ~ gamma(s, exp(m)) T[from, to];
    if (family == 4) k ~ poisson(4 * s) T[first, last];
  } else {
    if (family == 1) y ~ normal(m, s) T[from, ];
    if (family == 2) y ~ weibull(s, exp(m)) T[from, ];
    if (family == 3) y ~ gamma(s, exp(m)) T[from, ];
    if (family == 4) k ~ poisson(4 * s) T[first, ];
  }
}
