"""A slow model of the rules, which shares no code with them and works every verdict out anew from a history.

It knows nothing of notes. A file is a tune's number and a key, and two files match if their tunes are the same.
"""

from dataclasses import dataclass, field

BEFORE_ALL = (-1,)
DISMISSALS = ("licensed", "same_artist", "public_domain", "coincidence")


@dataclass(eq=False)
class Version:
    id: str
    file: tuple
    owner: str
    reference: bool
    priority: tuple
    age: tuple
    """Its priority, or the earlier one with which its publisher had the tune."""
    lineage: object
    ended: bool = False
    marked: bool = False
    elders: list = field(default_factory=list)
    """The older versions of its tune that could be searched at some time while it stood."""
    inherited: list = field(default_factory=list)
    """The sources of which the version before it was a confirmed copy, and that could no longer be searched."""

    @property
    def tune(self):
        """None if the file is too short to have one."""
        return self.file[0]


class Model:
    def __init__(self):
        self.versions, self.licences, self.groups, self.rulings = [], set(), [], {}

    def current(self, work_id):
        return next((each for each in self.versions if each.id == work_id and not each.ended), None)

    def send(self, work_id, file, owner, arrived_at=None, reference=False):
        previous = self.current(work_id)
        if previous and previous.file == file:
            if previous.reference or not reference:
                previous.owner = owner or previous.owner
            return
        number = len(self.versions)
        priority = (0, number) if reference else (1, arrived_at, number)
        owner = owner or (previous.owner if previous and reference else "")
        new = Version(work_id, file, owner, reference, priority, priority, previous.lineage if previous else object())
        if not reference:
            same_files = [each for each in self.versions if each.ended and each.file == file]
            new.priority = min([priority, *(each.priority for each in same_files if _same_publisher(each, new))])
        if previous and not reference and previous.tune == new.tune:
            gone = [each for each in previous.elders if each not in self._searchable(new.tune)]
            new.inherited = [each for each in gone if self._decision(previous, each) == "confirmed"]
            new.elders += new.inherited
        self.withdraw(work_id)
        if not reference:
            new.age = min([new.priority, *self._earlier_ages(new, previous)])
        self.versions.append(new)
        searchable = self._searchable(new.tune)
        for upload in searchable:
            if not (upload.ended or upload.reference):
                upload.elders += (each for each in searchable if each.age < upload.age and each not in upload.elders)

    def withdraw(self, work_id):
        if version := self.current(work_id):
            version.ended = True

    def unmark(self, work_id):
        for version in self.versions:
            version.marked &= version.id != work_id

    def decide(self, upload_id, source_id, decision):
        upload = self.current(upload_id)
        source = self._sources(upload)[source_id]
        self.rulings[upload_id, source_id] = decision, (upload.owner, upload.file), (source.owner, source.file)

    def cases(self, work_id):
        """The status of each case that holds the upload, by its source's id."""
        upload, found = self.current(work_id), {}
        usable = [each for each in upload.elders if self._may_use(upload, each)]
        age = min([upload.age, *(_as_right(each.age) for each in usable)])
        marked_files = {each.file for each in self._searchable(upload.tune) if each.marked}
        usable_files = [_as_right(each.priority) for each in usable if each.file == upload.file]
        for source_id, source in self._sources(upload).items():
            decision = self._decision(upload, source)
            # A right to the tune is no right to somebody else's file of it.
            is_their_file = source.file == upload.file and upload.file not in marked_files
            is_their_file &= source.priority <= upload.priority and all(source.priority < it for it in usable_files)
            may_use_tune = upload.age <= source.age if is_their_file else bool(marked_files) or age <= source.age
            is_excused = may_use_tune or decision in DISMISSALS or source in usable

            if not is_excused and (decision == "confirmed" or not source.ended):
                found[source_id] = "confirmed" if decision == "confirmed" else "open"
        return found

    def _searchable(self, tune):
        return [
            each for each in self.versions if tune is not None and each.tune == tune and (each.marked or not each.ended)
        ]

    def _earlier_ages(self, new, previous):
        if previous and previous.tune == new.tune:
            yield previous.age
        for witness in self._searchable(new.tune):
            yield from (each.age for each in witness.elders if each.ended and _same_publisher(each, new))

    def _sources(self, upload):
        """For each work, its version that can hold the upload, or else its newest."""

        def standing(each):
            return not each.ended or self._decision(upload, each) == "confirmed", self.versions.index(each)

        later = [
            each for each in self._searchable(upload.tune) if not each.ended and each not in (upload, *upload.elders)
        ]
        return {each.id: each for each in [*later, *sorted(upload.elders, key=standing)]}

    def _decision(self, upload, source):
        if ruling := self.rulings.get((upload.id, source.id)):
            decision, ours, theirs = ruling
        elif (ruling := self.rulings.get((source.id, upload.id))) and ruling[0] in DISMISSALS:
            decision, theirs, ours = ruling
        else:
            return None
        is_final = decision == "confirmed" and source.ended and (ours[1] == upload.file or source in upload.inherited)
        same_owners = (is_final or ours[0] == upload.owner) and theirs[0] == source.owner
        return decision if same_owners and (ours[1] == upload.file or theirs[1] == source.file) else None

    def _may_use(self, upload, source):
        owners = {upload.owner}.union(*(group for group in self.groups if upload.owner in group)) - {""}
        has_licence = frozenset((upload.id, source.id)) in self.licences
        return source.owner in owners or has_licence or self._decision(upload, source) in ("licensed", "same_artist")


def _as_right(age):
    """All references rank alike for those who may use one."""
    return BEFORE_ALL if age[0] == 0 else age


def _same_publisher(earlier, later):
    return earlier.lineage is later.lineage or (later.owner != "" and earlier.owner == later.owner)
