"""The form in which a CUDA launch is traced: each variable as one expression over the grid's axes.

Its modules:

    expressions   the form itself, and why it is neither of the forms in `_ir`
    mask          builds and simplifies expressions, for the threads that are active
    linear        affine forms of int expressions, and their bounds
    widths        does wide arithmetic in 32 bits, where bounds show that exact
    inversion     solves a store's indices for the thread, so that the store becomes a gather
    dependence    what a loop's iterations have in common in memory
    emit          lowers expressions to an ordinary kernel
    verify, dump  check expressions, and print them
"""
