"""What programs use: `Queuety`, `Dispatchable`, `@job` and `app.aio`."""
