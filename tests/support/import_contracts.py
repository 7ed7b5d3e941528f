"""Two kinds of contract for import-linter, which pyproject.toml uses.

Its own kinds would need every package listed again, and would allow whatever nobody had listed.
"""

from importlinter import Contract, ContractCheck, fields, output


class _BetweenPackages(Contract):
    """Judges each import that goes from one of the root packages to another."""

    def imports(self, graph):
        roots = self.session_options["root_packages"]
        for importer in sorted(graph.modules):
            for imported in sorted(graph.find_modules_directly_imported_by(importer)):
                if _package(imported) in roots and _package(imported) != _package(importer):
                    yield importer, imported

    def check(self, graph, verbose):
        faults = list(self.faults(graph))
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault, bold=False)
        output.new_line()


class TopLevelOnly(_BetweenPackages):
    """A package's submodules are its own, but for those under `public_modules`."""

    public_modules = fields.ListField(subfield=fields.StringField())

    def faults(self, graph):
        for importer, imported in self.imports(graph):
            if imported != _package(imported) and imported not in self.public_modules:
                yield f"{importer} imports {imported}, which is private."


class MayUse(_BetweenPackages):
    """`uses` has lines of the form "package: those that it uses", and must be exact.

    Every other package may use those under `common`, and they use none.
    """

    common = fields.ListField(subfield=fields.StringField())
    uses = fields.ListField(subfield=fields.StringField())

    def faults(self, graph):
        lines = (line.split(":") for line in self.uses)
        allowed = {(user, used) for user, others in lines for used in others.split()}
        found = set()
        for importer, imported in self.imports(graph):
            user, used = _package(importer), _package(imported)
            found.add((user, used))
            is_common = used in self.common and user not in self.common
            if not is_common and (user, used) not in allowed:
                yield f"{importer} imports {imported}, and {user} may not use {used}."
        for user, used in sorted(allowed - found):
            yield f"{user} does not use {used}. Take that out of the contract."


def _package(module):
    return module.partition(".")[0]
