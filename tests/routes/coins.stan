data {
  int groups;
  array[groups] int y;
  real alpha;
  real margin;
  real floor_at;
  real extra;
}
parameters {
  vector<lower=floor_at, upper=1>[groups] theta;
}
model {
  theta ~ beta(alpha, 2);
  y ~ binomial(10, fmin(fmax(theta, margin), 1 - margin));
  target += extra;
}
