# Parameters for every environment. Each one has a default that suits real cohorts, listed in
# docs/parameters.md, so set here only what should differ.
