package scene

import "github.com/sexton/sexton/shared/cleanup"

// Preview returns the first decision that `sexton plan` would show for a target.
func (w World) Preview(name cleanup.Function, target string) cleanup.Decision {
	w.T.Helper()
	ref, err := cleanup.ParseRef(target, w.Catalog.Kinds()...)
	w.Must(err)
	work := cleanup.Work{Ref: ref, Origin: cleanup.FromOperator}
	return w.engine(name).Preview(w.T.Context(), []cleanup.Work{work})[0].Decisions[0]
}
