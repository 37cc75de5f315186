// Normal means with a known spread. With one observation each, K sets the size of the model.
data {
  int K;
  vector[K] y;
  real assumed;  // log_lik takes the spread to be this, and is right if it is 1
  int counted;  // log_lik covers this many of the two sets of data
  real other;
}
parameters {
  vector[K] mu;
}
transformed parameters {
  real total = sum(mu);
}
model {
  mu ~ normal(0, 2);
  y ~ normal(mu, 1);
  if (counted < 2) other ~ normal(mu[1], 50);
}
generated quantities {
  vector[K] log_lik;
  for (k in 1:K) log_lik[k] = normal_lpdf(y[k] | mu[k], assumed);
}
