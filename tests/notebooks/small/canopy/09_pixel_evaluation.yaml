n_images: 16
image_size: 240
n_segments: 600
max_rows: 500
n_folds: 2
n_resamples: 100
real_examples: []
