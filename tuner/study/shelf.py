"""A study's files, in a table beside Optuna's, so that they go wherever the storage goes."""

from io import BytesIO
from typing import BinaryIO
from uuid import NAMESPACE_OID, uuid5

import sqlalchemy
from optuna.artifacts.exceptions import ArtifactNotFound
from sqlalchemy import Column, Double, Engine, Integer, LargeBinary, MetaData, String, Text, select

FILES = sqlalchemy.Table(
    "tuner_files",
    MetaData(),
    Column("study", String(32), index=True),
    Column("trial", Integer),
    Column("name", Text),
    Column("score", Double),
    Column("artifact", String(36), index=True),
    Column("content", LargeBinary(2**31), nullable=False),
)
"""A file has an artifact's id once the dashboard is to offer it."""
STUDY_ITSELF = -1
"""As the trial of the files that are no trial's."""


class Shelf:
    def __init__(self, engine: Engine, study_id: str) -> None:
        self._engine, self._study = engine, study_id

    def offer(self, trial: int, name: str, score: float, content: bytes) -> None:
        """Keep it, unless the trial has one of that name with a higher score."""
        key = {"study": self._study, "trial": trial, "name": name}
        same = [FILES.c[column] == value for column, value in key.items()]
        with self._engine.begin() as connection:
            if (best := connection.scalar(select(FILES.c.score).where(*same))) is None:
                connection.execute(FILES.insert().values(**key, score=score, content=content))
            elif best <= score:
                connection.execute(FILES.update().where(*same).values(score=score, content=content))

    def files_of(self, trial: int) -> dict[str, bytes]:
        with self._engine.connect() as connection:
            if not sqlalchemy.inspect(connection).has_table(FILES.name):
                return {}
            query = select(FILES.c.name, FILES.c.content).filter_by(study=self._study, trial=trial)
            return {row.name: row.content for row in connection.execute(query)}

    def keep_only(self, trial: int) -> dict[str, str]:
        """That trial's files become the study's artifacts. Returns their names by their ids."""
        names = {str(uuid5(NAMESPACE_OID, self._study + n)): n for n in self.files_of(trial)}
        ours = FILES.c.study == self._study
        with self._engine.begin() as connection:
            connection.execute(
                FILES.delete().where(ours, FILES.c.trial.not_in([trial, STUDY_ITSELF]))
            )
            for id_, name in names.items():
                named = FILES.update().where(ours, FILES.c.name == name)
                connection.execute(named.values(artifact=id_))
        return names


class Artifacts:
    """The same table as Optuna's `ArtifactStore`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def open_reader(self, artifact_id: str) -> BinaryIO:
        with self._engine.connect() as connection:
            content = connection.scalar(select(FILES.c.content).filter_by(artifact=artifact_id))
        if content is None:
            raise ArtifactNotFound(artifact_id)
        return BytesIO(content)

    def write(self, artifact_id: str, content_body: BinaryIO) -> None:
        with self._engine.begin() as connection:
            connection.execute(
                FILES.insert().values(artifact=artifact_id, content=content_body.read())
            )

    def remove(self, artifact_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(FILES.delete().filter_by(artifact=artifact_id))
