"""The public benchmarks: each data set's folder as it is downloaded, and its published protocol."""
