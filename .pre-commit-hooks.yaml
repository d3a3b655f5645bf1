- id: horizon-lint
  name: horizon-lint
  description: Finds Laravel queues that nothing reads, unsafe timeouts and Octane request leaks
  entry: horizon-lint check
  language: python
  # A fault spans files, and deleting one can cause it, so every commit gets the whole check.
  pass_filenames: false
  always_run: true
