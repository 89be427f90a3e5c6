package mapping

import (
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// assessMissing refuses to delete the rows that the source lacks, where those cannot be told for sure.
func assessMissing(m *Mapping) (found problem.Assessment) {
	t := m.Config
	if !t.FollowsMissing() {
		return found
	}
	key := "deletes.missing"
	if t.Replaces() {
		key = "mode: replace"
	}
	if others := m.Indistinct(); others != "" {
		found.Refuse(problem.Misuse("the target %s is also loaded by %s, whose rows the `%s` of %s would delete", t.Target, others, key, t.Name).
			Advise("%s%s", MarkRowsHint, sqlgen.If(!t.Replaces(), " Or set `deletes: {missing: false}`.")))
	}
	// In the other modes, the next run brings such a row back.
	if m.Reads == schema.Dirty && t.Incremental() {
		found.Refuse(problem.Misuse("`%s` cannot follow %s, which is read uncommitted: a delete that is then rolled back would lose the row for good", key, m.SourceTable.Name).
			In("deletes").Advise("Turn row versioning on, with the statement that %s gives.", problem.Doctor.For(t.Name)))
	}
	if m.Reads == schema.Locking {
		found.Hazards.Note(problem.Data, "While a run reads %s for rows that have left it, those who write there wait.", m.SourceTable.Name)
	}
	if t.Replaces() && m.TargetTable.Reads == schema.Dirty {
		found.Hazards.Add(problem.Data, "Queries of %s see what is not committed, so they can find it empty while it is replaced. "+
			"Turn READ_COMMITTED_SNAPSHOT on in its pool.", m.TargetTable.Name)
	}
	return found
}
