first_model: shipped
real_dataset: simulated
n_close_ups: 12
n_held_out: 3
copies: 2
usable: 0.5
epochs: 1
n_test: 2
field_datasets: []
expect:
  recall: [0.7, 1]
