"""Data-parallel primitives on `gk.Array`, each written once, as ordinary kernels.

    operators    `Operator`: an associative function and its identity
    reduce       `reduce(op, a, axes)`
    scan         `scan(op, view)`
    segments     `segmented_scan(op, keys, values)`, and what each run of sorted keys comes to
    sort         `sort(keys)`, `stable_sort(keys)`, `stable_order(keys)`, by `merge` or `bitonic`
    ordinals     `ordinals(a)`: int64s in the order of float64s
    buckets      `bucket_totals(keys, bins, weights)`
    scatter      `scatter(op, targets, values, size)`, `scatter_fetch(...)`, `last_writers(targets, size)`
    compaction   `Nonzeros(a)`
    fft          `split(a)`, `transform(planes, axis, length)`, `join(planes)`
    triangular   `solve(a, b)`, `determinant(a)`, `cholesky(a)`, on stacks of matrices
    householder  `qr(a)`, on the same
    random       `uniform(key, count)`, `normal(key, count)`, `up_to(key, count, largest)`

Most work along one axis of a *view*, which `views` defines. They take arrays that are not empty, and
validate nothing. All but `Nonzeros` only launch and reshape, so they can be recorded.

They take every dtype, and complex numbers where no order is needed. The kernels have single precision, so
indices keep 32 bits and a wide array's elements their own type.
"""
