package truth

// Excuse is a kind of harm that the safety doc admits, and the action that did it.
type Excuse struct {
	Kind   Kind
	Action Action
}

func (e Excuse) String() string { return string(e.Kind) + ": " + string(e.Action) }

// Kind says why a harm is excused.
type Kind string

// The kinds of excuse. Those that begin "race," are counted as a Race too.
const (
	Race                  Kind = "race"
	PutBack               Kind = "race, put back"
	ReplyLost             Kind = "race, reply lost"
	FunctionDied          Kind = "race, function died"
	PutBackRefused        Kind = "race, put-back refused"
	OlderKey              Kind = "race, newer key unseen"
	ClientLostAndReported Kind = "race, live node left with no client, reported"
	ClientLostUnseen      Kind = "race, live node left with no client, unseen"
	HiddenClone           Kind = "clone that nothing shows"
	Forced                Kind = "forced"
)

// Action is a call that changes something.
type Action string

// The actions.
const (
	Stop              Action = "stop a builder"
	Terminate         Action = "terminate a builder"
	DeleteClient      Action = "delete a client"
	DeleteNode        Action = "delete a node"
	RemakeNode        Action = "delete a node to make it again"
	CreateClient      Action = "put back a client"
	DeleteAccessPoint Action = "delete an access point"
	DeleteMountTarget Action = "delete a mount target"
	DeleteFileSystem  Action = "delete a file system"
)

func (w *World) excuse(kind Kind, action Action) { w.Excused[Excuse{kind, action}]++ }
