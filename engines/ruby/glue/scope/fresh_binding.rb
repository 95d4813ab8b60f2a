# Loaded once for each workspace, wrapped in its module: only a file's top level has a `self` apart from its module.
Thread.current[:koine_fresh_binding] = binding
