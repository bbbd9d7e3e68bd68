from matchyard_workers.settings import WorkerSettings
from matchyard_workers.worker import run_worker

run_worker(WorkerSettings())
