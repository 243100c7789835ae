"""The commands as functions. `import egf_batch` offers all of them.

`store` is a folder or `s3://bucket/prefix` and `zone` a name such as `DE-LU`; both default as on the command line.
`settings` is a `Config` that takes the place of the environment.
Dates are local days of the zone, and periods include both ends. A time of issue is German time in every zone.
An expected failure is an `InputError`, or a `TemporaryError` if a retry may help.

Each module loads only what its own commands need.
"""
