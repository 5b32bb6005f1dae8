# Your cluster's settings. A key left at null keeps its default. docs/clusters.md explains them all.
infosurf:
  workers: 20                 # worker processes, one core each
  dashboard: null             # for example ":8787", to let other hosts see Dask's dashboard

# These are dask-jobqueue's own keys, and override ~/.config/dask/jobqueue.yaml.
jobqueue:
  slurm:
    account: null             # default: the driver job's
    queue: null               # the partition; default: the driver job's
    walltime: null            # of a worker job, in quotes; default "00:30:00"
    cores: null               # workers in one job; default 1
    memory: null              # of one job; default 2GB a core
    interface: null           # such as ib0; default: the address of the driver's host name
    job-script-prologue: null    # such as ["module load python/3.11"]
    job-directives-skip: null    # such as ["--mem"]
    job-extra-directives: null   # such as ["--qos=preempt"]
    python: null              # a path, or a command such as "apptainer exec lab.sif python"; default: the driver's
    log-directory: null       # default: store/workers in the results folder
    scheduler-options: null   # such as {port: 8786}, if a firewall opens only some ports
