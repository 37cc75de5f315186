generated quantities {
  real<lower=0> odds = w / (1 - w);
  int rare = bernoulli_rng(1e-12);
  int refused = poisson_log_rng(way == 1 ? 100 * w : 0);
  real scaled = rare * w, chosen = 0, counted = 0;
  vector[N] log_lik;
  vector[N] y_new;
  for (n in 1:N) {
    y_new[n] = normal_rng(w, 1);
    log_lik[n] = normal_lpdf(y[n] | w, 1);  // This is no _rng.
  }
  if (rare) print("a brace {", " and a semicolon;");
  else chosen = w;
  for (k in {1, 2}) {
    counted += 1;
    if (rare) break;
  }
}
