# A Transformer over patches of steps.
inputs: [series]
targets: [future, label]
overrides: [model=patch_tst]
