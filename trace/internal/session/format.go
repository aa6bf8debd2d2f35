package session

import (
	"time"

	"repair/trace/internal/stored"
)

// These types are version 1 of the journal. gob stores each field under its Go name, and reads a field that was renamed as empty.
// So a field may be added here, but never renamed or given another type.
const journalVersion = 1

// record is one entry of the journal. Each sets one or a few of the fields.
type record struct {
	Header   *storedHeader
	Covered  []storedCovered
	Settings *storedSettings
	Start    *storedState
	Packages []stored.Package
	// Node is a stored.Node as JSON.
	Node     []byte
	Revision string
	// Readings are the first agent.Readings, as JSON.
	Readings []byte
	Command  *storedCommand
	Step     *storedStep
	// Ended gives the last command its Status.
	Ended   bool
	Status  int
	Warning string
}

type storedHeader struct {
	Version                      int
	Started                      time.Time
	Host, Output, Operator, Home string
	Lock, Ticket                 string    `json:",omitempty"`
	Expires                      time.Time `json:",omitzero"`
	Only                         bool
	Config                       storedConfig
	Own                          []string
	Key                          []byte
}

type storedConfig struct {
	Watch, Reveal, Withhold, Trusted []string
	Ignore                           []storedRule
	LeaveAgent                       bool
	Site                             storedSite
}

type storedRule struct{ Kind, Pattern string }

type storedSite struct {
	Server                          storedServer
	ENC, Fleet, PuppetDB, ServerURL string
	Rules                           storedRules
}

type storedRules struct {
	Prefer, Branch, Subject string
	Classes, Files, Paths   []string
}

type storedServer struct {
	HieraConfig                  string
	Paths                        []storedMapping
	ModulePath, EmptyDirectories []string
	Settings                     map[string]string
}

type storedMapping struct{ Server, Local string }

type storedSettings struct {
	Certname, Environment, NodeName, NodeNameFact  string
	Vardir, ClientDatadir, SSLDir, Environmentpath string
	DisabledLock, RunLock, Report                  string
	// Hostcert was written by the first release. The agent's Puppet now finds the certificate itself.
	Hostcert string
}

type storedCovered struct {
	Path  string
	Entry storedEntry
}

type storedEntry struct {
	Size, Mtime, Ctime, Btime       int64
	Dev, Ino                        uint64
	Blob                            storedBlob
	Target, Xattrs, Label, Withheld string
	Digest                          [16]byte
	Mode, UID, GID                  uint32
	// Kind is an index into storedKinds.
	Kind                              uint8
	Hashed, Stored, Secret, Rewritten bool
	Listed, Partial, Silent           bool
}

type storedBlob struct{ Offset, Length int64 }

// storedState has a nil map for each part that was not read.
type storedState struct {
	Packages map[string]storedInstalled
	Services map[string]storedService
	Mounts   map[string]storedMount
}

type storedInstalled struct {
	Version         string
	Hold, Auto      bool
	Needs, Provides []string
	Files           map[string]string
}

type storedService struct {
	Running, Enabled, Instance, Reload string
	Passing, Static                    bool
}

type storedMount struct{ Device, Type, Options string }

type storedCommand struct {
	Text, Directory string
	Started         time.Time
	Status          int
	Line            storedLine
}

type storedLine struct {
	Calls              [][]string
	Paths, Directories []string
	Vague              bool
	Effects            []storedEffect
}

type storedEffect struct {
	Call, Subject, Setting string
	Words                  []string
}

type storedStep struct {
	Command, AgentRun int
	Idle, HasReport   bool
	Reported          map[string]bool
	Changes           []storedChange
	State             storedState
	Packaging         []storedPeriod
}

type storedChange struct {
	Path            string
	Before, After   storedEntry
	Inside, Outside bool
	Writer          uint8
}

type storedPeriod struct{ Start, End int64 }
