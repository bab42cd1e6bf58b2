"""The `import` command. Whatever is not carried over is named, on stderr and in a comment above the manifests."""

from hopsjobs.api.errors import InvalidInput
from hopsjobs.api.yaml_text import yaml_text
from hopsjobs.cli.cronjobs import Conversion, convert
from hopsjobs.cli.exit_codes import Exit
from hopsjobs.cli.options import FileOptions
from hopsjobs.cli.output import note, printable
from hopsjobs.sdk.documents import Document, files_in, read_documents, without_nulls


def import_cron_jobs(options: FileOptions) -> Exit:
    """Print a Job and a Schedule for each CronJob. Fails if any of them will behave differently."""
    documents = [document for path in files_in(options.files) for document in read_documents(path)]
    if not any(document.kind == "CronJob" for document in documents):
        raise InvalidInput(" ".join(options.files), "there is no CronJob here")
    code = Exit.OK
    for document in documents:
        if document.kind != "CronJob":
            note(f"{document.path}:{document.line_of()}: {document.title} is no CronJob, and is left out")
            continue
        conversion = _converted(document)
        for difference in conversion.differences:
            note(f"{document.path}:{document.line_of(difference.field)}: {document.title}: {difference}")
            print(printable(" ".join(f"# {document.title}: {difference}".split())))
            code = Exit.FAILED
        for manifest in conversion.manifests:
            print("---", yaml_text(manifest), sep="\n", end="")
    return code


def _converted(document: Document) -> Conversion:
    try:
        return convert(without_nulls(document.data))
    except InvalidInput as error:
        return Conversion([], [InvalidInput(error.field, f"{error.cause}; it was not imported")])
    except (AttributeError, KeyError, TypeError):
        return Conversion([], [InvalidInput("spec", "is malformed; `kubectl apply --dry-run=server` will say where")])
