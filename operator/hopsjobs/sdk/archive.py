"""Reads one namespace's part of the archive, with the credentials in this process's environment."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from hopsjobs.api.archive import ArchivedAttempt, ArchivedLog
from hopsjobs.api.base import Manifest
from hopsjobs.api.kinds import CONFIG_MAPS, JOBS, NAMESPACES, PODS, REVISIONS, RUNS, Resource
from hopsjobs.api.nesting import load_json
from hopsjobs.archive import reading
from hopsjobs.archive.errors import StoreError
from hopsjobs.core.archive import paths
from hopsjobs.core.archive.paths import RunPaths
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import ArchiveUnavailable, NotFound, RestAPIError

if TYPE_CHECKING:
    from hopsjobs.archive.store import Store

log = logging.getLogger(__name__)

URL_VARIABLE = "HOPSJOBS_ARCHIVE_URL"
_READS_AT_A_TIME = 16
_JOBS_ON_A_PAGE = 5

ResultT = TypeVar("ResultT")


class Archive:
    """What the archive holds of the client's namespace. Raises ArchiveUnavailable.

    A server that acts for callers reads the store with its own credentials. So each method first asks the API server
    whether the caller could read the same thing if it were still in the cluster.
    """

    def __init__(self, client: Client, url: str) -> None:
        self._client, self._namespace, self._url = client, client.namespace or "", url

    def run(self, name: str) -> Manifest | None:
        """The last run that had this name."""
        self._authorize("get", RUNS, name)
        return next(iter(self._runs([paths.latest_record(name)])), None)

    def newest_runs(self, job: str, count: int, before: tuple[datetime, str] | None = None) -> list[Manifest]:
        """A Job's newest runs, newest first. With `before`, those older than the run of this creation time and UID."""
        self._authorize("list", RUNS)
        with self._reading() as store:
            entries = reading.last_first(store, paths.history_folder(job))
            if before:
                limit = paths.history_entry(job, *before)
                entries = (entry for entry in entries if entry < limit)
            return self._runs(list(islice(entries, count)))

    def runs_at(self, job: str, moment: datetime, count: int) -> list[Manifest]:
        """A Job's newest runs whose interval contains this time, newest first."""
        self._authorize("list", RUNS)
        with self._reading() as store:
            folders = paths.interval_folders(job, moment)
            entries = list(chain.from_iterable(map(store.files_below, folders)))
        return self._runs(paths.entries_containing(entries, moment)[:count])

    def children(self, parent: RunPaths, limit: int | None) -> list[Manifest]:
        """The child runs of a run: all, or any `limit` of them."""
        self._authorize("list", RUNS)
        with self._reading() as store:
            return self._runs(list(islice(store.files_below(parent.children), limit)))

    def attempt_paths(self, run: RunPaths) -> list[str]:
        """The paths of the records of a run's attempts."""
        self._authorize("list", PODS)
        with self._reading() as store:
            return list(store.files_below(run.attempts))

    def attempts(self, attempt_paths: Collection[str]) -> list[ArchivedAttempt]:
        """The records of those of these attempts that are archived."""
        self._authorize("list", PODS)
        with self._reading():
            return [ArchivedAttempt.model_validate_json(data) for data in self._get_all(attempt_paths)]

    def log_lines(self, pod: str, path: str, stored: ArchivedLog, tail: int | None) -> Iterator[str]:
        """The lines of a log of this pod. Raises NotFound."""
        self._authorize("get", PODS, pod, "log")
        with self._reading() as store:
            piece = partial(paths.log_piece, path)
            # A bucket rule expires the first piece first.
            if (size := store.size(piece(0) if stored.piece_size else path)) is None:
                raise NotFound(f"the archive no longer has {path}")
            if stored.piece_size:
                lines = reading.lines_of_pieces(store, piece, stored.piece_size, stored.size, tail)
            else:
                lines = reading.lines(store, path, size, tail)
            yield from (line.decode(errors="replace") for line in lines)

    def job_spec(self, run: RunPaths, revision: str) -> bytes | None:
        """The Job's spec as a run used it, as JSON."""
        self._authorize("get", REVISIONS, revision)
        return next(iter(self._get_all([run.job_spec])), None)

    def config_map_copy(self, name: str, path: str) -> bytes | None:
        """The file at `path`, which holds what the ConfigMap of this name held."""
        self._authorize("get", CONFIG_MAPS, name)
        return next(iter(self._get_all([path])), None)

    def _runs(self, record_paths: Collection[str]) -> list[Manifest]:
        with self._reading():
            runs = [load_json(data) for data in self._get_all(record_paths)]
            # A record decides where the client reads next, so it must not lead into another namespace.
            return [run for run in runs if run["metadata"]["namespace"] == self._namespace]

    def _get_all(self, file_paths: Iterable[str]) -> list[bytes]:
        """A file that a bucket rule has expired is left out."""
        with self._reading() as store, ThreadPoolExecutor(_READS_AT_A_TIME) as threads:
            return [data for data in threads.map(store.get, file_paths) if data is not None]

    @cached_property
    def _folder(self) -> str:
        """The UID comes from the Namespace itself, where none of its users can change it."""
        try:
            found = Client(self._client.connection, None).get(NAMESPACES, self._namespace)
        except RestAPIError as error:
            if error.status not in (403, 404):
                raise
            cause = "you may not get the namespace" if error.status == 403 else "there is no namespace"
            raise ArchiveUnavailable(f"{cause} {self._namespace}, whose UID names its folder in the archive") from None
        return paths.namespace_folder(self._namespace, found["metadata"]["uid"])

    @contextmanager
    def _reading(self) -> Iterator["Store"]:
        try:
            store = _open_store(self._url)
        except ValueError as error:
            raise ArchiveUnavailable(f"the archive's URL is refused: it {error}") from None
        store = store.within(self._folder)
        try:
            yield store
        except StoreError as error:
            hint = f"check your credentials, or set {URL_VARIABLE}"
            raise ArchiveUnavailable(f"the archive at {store.url} cannot be read: {error}; {hint}") from None
        except (ValueError, KeyError, TypeError):
            raise ArchiveUnavailable(f"the archive at {store.url} has a damaged record") from None

    def _authorize(self, verb: str, resource: Resource, name: str = "", subresource: str = "") -> None:
        if self._client.connection.acts_for_caller and not self._client.may(verb, resource, name, subresource):
            what = "/".join(filter(None, (resource.plural, subresource)))
            raise RestAPIError(403, f"you cannot {verb} {what} in namespace {self._namespace}, archived or not")


def find_archive(client: Client) -> Archive | None:
    """The archive that the environment names, or else the one that the namespace's Jobs name, if there is one."""
    url = os.environ.get(URL_VARIABLE)
    # A server must not use its own credentials on a URL that came from an object of a caller.
    if url is None and client.namespace and not client.connection.acts_for_caller:
        url = _url_in_job_status(client)
    return Archive(client, url) if url and client.namespace else None


def also_archived(client: Client, read: Callable[[Archive], list[ResultT]]) -> list[ResultT]:
    """What the archive adds to an answer from the cluster. If it cannot be read, that gives only a warning."""
    try:
        archive = find_archive(client)
        return read(archive) if archive else []
    except ArchiveUnavailable as error:
        log.warning("warning: %s", error)
        return []


def live_or_archived(
    client: Client, read_live: Callable[[], ResultT], read: Callable[[Archive], ResultT | None]
) -> ResultT:
    """Something from the cluster or, if it is not found there, from the archive. Raises NotFound."""
    try:
        return read_live()
    except NotFound as not_found:
        try:
            archive = find_archive(client)
            found = read(archive) if archive else None
        except ArchiveUnavailable as error:
            raise NotFound(f"{not_found}; and {error}") from None
        if found is None:
            raise
        return found


def read_run(client: Client, name: str) -> Manifest:
    """The run of this name, from the cluster or else from the archive. Raises NotFound."""
    return live_or_archived(client, lambda: client.get(RUNS, name), lambda archive: archive.run(name))


def _url_in_job_status(client: Client) -> str | None:
    """One operator serves the namespace, so any Job that it has seen can tell."""
    try:
        for page in client.pages(JOBS, limit=_JOBS_ON_A_PAGE):
            for job in page["items"]:
                if job.get("status", {}).get("id"):
                    return str(job["status"].get("archive", ""))
    except RestAPIError as error:
        if error.status != 403:
            raise
    return None


@lru_cache(maxsize=4)
def _open_store(url: str) -> "Store":
    from hopsjobs.archive.store import Store  # Without an archive, no client pays for loading obstore.

    return Store(url)
