// One program holds every variant, so that it is compiled once.
data {
  int N;
  array[N] int y;
  int is_chain;
  int is_ordered;
  int is_wrong;
}
parameters {
  vector<lower=0>[is_ordered ? 0 : 3] in_any_order;
  positive_ordered[is_ordered ? 3 : 0] in_order;
  array[is_chain ? 3 : 1] simplex[3] p;
}
transformed parameters {
  vector[3] rates = append_row(in_any_order, in_order);
}
model {
  matrix[3, N] logs;
  for (n in 1:N) for (k in 1:3) logs[k, n] = poisson_lpmf(y[n] | rates[k]);
  target += gamma_lpdf(rates | 2, 0.3);
  if (is_chain) {
    matrix[3, 3] moves;
    vector[3] forward = logs[:, 1] - log(3);
    for (k in 1:3) {
      target += dirichlet_lpdf(p[k] | 1 + 3 * one_hot_vector(3, k));
      moves[k] = log(p[k])';
    }
    if (is_wrong) moves = moves';
    for (n in 2:N) {
      vector[3] before = forward;
      for (k in 1:3) forward[k] = log_sum_exp(before + moves[:, k]) + logs[k, n];
    }
    target += log_sum_exp(forward);
  } else {
    target += dirichlet_lpdf(p[1] | rep_vector(2, 3));
    for (n in 1:N) target += log_sum_exp(log(is_wrong ? reverse(p[1]) : p[1]) + logs[:, n]);
  }
}
