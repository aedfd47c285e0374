"""Runs jobs on a Dask cluster. A job travels whole, and its files return to the local cache."""

import pickle
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import dask
from distributed import Client, KilledWorker, get_worker

from kyberbench.harness.engine.cache import Cache, Outcome
from kyberbench.harness.engine.slots import Slots
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.tools.cache_folder import ENTRY_FILE, cache_root, empty_entry
from kyberbench.harness.tools.job import Job
from kyberbench.harness.tools.process import DEFAULT_TIMEOUT, POLL_SECONDS, Cancelled

# Gives what must be the same on a worker for its results to be this machine's.
Installation = Callable[[], dict[str, object]]

ATTEMPTS = 3
RECOUNT_SECONDS = 2
INSTALL = "install kyberbench with its extra `dask` for the scheduler and every worker"
STOPPED = {"fault": "its workers were stopped each time; they may need more memory or time"}
RESUME = "Finished jobs are kept; run again to resume"


def check_installation(worker: str, found: dict[str, object], here: dict[str, object]) -> None:
    for name, expected in here.items():
        if found.get(name) != expected:
            raise InputError(
                f"worker {worker} has {name} {found.get(name)}, and this machine {expected};"
                " install the same versions on both"
            )


def work(
    packed: bytes, timeout: float, installed: Installation, expected: dict[str, object], fresh: bool
) -> tuple[Outcome, dict[str, bytes]]:
    """Runs on a worker, through its own cache unless `fresh`. Gives the outcome and the files."""
    worker = get_worker()
    if installed() != expected:
        return {"unsuitable": (worker.address, installed())}, {}
    job = pickle.loads(zlib.decompress(packed))  # Its key was worked out before it was packed.
    task = worker.state.tasks[worker.get_current_task()]
    with ExitStack() as stack:
        # A folder apart, because the run holds this job's lock in a cache that may be this one.
        root = cache_root() / "worker"
        if fresh:
            root = Path(stack.enter_context(TemporaryDirectory(prefix="kyberbench-")))
        cache = Cache(root, timeout=timeout)
        running = stack.enter_context(ThreadPoolExecutor(1)).submit(cache.outcome, job)
        while not wait([running], POLL_SECONDS).done:
            # Dask can't stop a task that has started, and a placement may take an hour.
            if task.state == "cancelled" or worker.status.name.startswith("clos"):
                cache.cancel.set()
        if cache.cancel.is_set():
            return STOPPED, {}
        outcome, _ = running.result()
        if "fault" in outcome:
            return outcome, {}
        files = [path for path in (root / job.key).iterdir() if path.is_file()]
        return outcome, {path.name: path.read_bytes() for path in files if path.name != ENTRY_FILE}


class ClusterCache(Cache):
    """The local cache, filled by workers. `jobs` limits the jobs that can only run here."""

    def __init__(
        self,
        root: Path,
        client: Client,
        installation: Installation,
        *,
        jobs: int,
        fresh: bool,
        say: Callable[[str], None],
    ) -> None:
        super().__init__(root, timeout=DEFAULT_TIMEOUT, jobs=jobs)
        self.client, self.installation, self.fresh, self.say = client, installation, fresh, say
        self._threads, self._counted_at = 1, float("-inf")
        self.remote_slots = Slots(self._worker_threads)

    def _worker_threads(self) -> int:
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            with self.connected():
                self._threads = max(sum(self.client.nthreads().values()), 1)
            self._counted_at = time.monotonic()
        return self._threads

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Ends the run, where failing each point would replace good records with bad ones."""
        try:
            yield
        except Exception as error:  # Dask raises many kinds, and passes on those of its workers.
            raise InputError(f"lost the cluster ({error!r}). {RESUME}") from error

    def slots(self, job: Job) -> Slots:
        return self.remote_slots if job.portable else self.local_slots

    def execute(self, job: Job, folder: Path) -> Outcome:
        if not job.portable:
            return super().execute(job, folder)
        outcome, files = self.ship(job)
        if job.retry_locally and ("fault" in outcome or outcome.get("problem") == "failed"):
            cause = (outcome.get("fault") or outcome["detail"]).partition("\n")[0]
            self.say(f"{job.action}: running it here, because a worker said: {cause}")
            with self.local_slots.taken((job.stage, -job.size), self.cancel):
                return super().execute(job, folder)
        empty_entry(folder)
        for name, content in files.items():
            (folder / Path(name).name).write_bytes(content)
        return outcome

    def ship(self, job: Job) -> tuple[Outcome, dict[str, bytes]]:
        """After a fault of one worker's machine, such as Slurm's signal, another may do better."""
        packed = zlib.compress(pickle.dumps(job), 1)
        for _ in range(ATTEMPTS):
            with self.connected():
                outcome, files = self.send(job.key, packed)
            if self.cancel.is_set():
                raise Cancelled
            if "unsuitable" in outcome:
                worker, found = outcome["unsuitable"]
                check_installation(worker, found, self.installation())
            elif "fault" not in outcome:
                return outcome, files
        return {"fault": f"on the cluster: {outcome.get('fault', STOPPED['fault'])}"}, {}

    def send(self, key: str, packed: bytes) -> tuple[Outcome, dict[str, bytes]]:
        arguments = (packed, self.timeout, self.installation, self.installation(), self.fresh)
        future = self.client.submit(work, *arguments, key=f"{key}-{uuid4().hex}")
        while not future.done():
            if self.cancel.wait(POLL_SECONDS):
                future.cancel()
                return STOPPED, {}
            if self.client.status != "running":
                raise ConnectionError("the scheduler does not answer")
        try:
            return future.result()
        except KilledWorker:  # Dask has already moved the job from several that died.
            return STOPPED, {}


@contextmanager
def connect(
    address: str, installation: Installation, say: Callable[[str], None]
) -> Iterator[Client]:
    """Checks the workers that are there. Any that joins later is checked with its first job."""
    # A netlist is large, and sent with its job so that no worker holds the only copy.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"--scheduler: no Dask scheduler answers at {address!r} ({error});"
                " give the address that it prints, like tcp://HOST:8786"
            ) from error
        with client:
            try:
                client.run_on_scheduler(installation)
                workers = client.run(installation)
            except Exception as error:
                raise InputError(f"the cluster at {address}: {error!r}; {INSTALL}") from error
            for worker, found in workers.items():
                check_installation(worker, found, installation())
            say(f"Workers at {address}: {len(workers) or 'none yet, so jobs will wait'}")
            yield client
