package gitremote

import (
	"encoding/json"
	"sync"
)

// Habits are what a host did last time. Each saves a round trip, and a wrong
// one costs only time. So a renamed repository is not among them: its old name
// may have been given to another.
type Habits struct {
	// Version0 hosts do not speak version 2 of git's protocol.
	Version0 bool `json:"version0"`
	// NoFilters hosts make no partial clones, and some fail when git asks for one.
	NoFilters bool `json:"no_filters"`
	// HTTP1 hosts cannot carry several requests on one TLS connection at once.
	HTTP1 bool `json:"http1"`
	// AddsSuffix hosts redirect a URL to the same with .git, as GitLab does.
	AddsSuffix bool `json:"adds_suffix"`
	// WantsLogin hosts took a login from ~/.netrc or from git's helpers.
	WantsLogin bool `json:"wants_login"`
	// Public hosts answered from a public address. See [Config.NamedBy].
	Public bool `json:"public"`
}

// A Store keeps small values between starts. A *cache.Dir is one, even if it is nil.
type Store interface {
	ReadRecord(key string) ([]byte, error)
	WriteRecord(key string, value []byte) error
}

type memory struct {
	mu     sync.Mutex
	store  Store // may be nil
	habits Habits
}

// UseMemory has the endpoint go by its host's [Habits] in store, and keep them current there.
func (e *Endpoint) UseMemory(store Store) {
	e.memory.mu.Lock()
	defer e.memory.mu.Unlock()
	e.memory.store = store
	if e.IsHTTP() {
		e.memory.habits = readHabits(store, e.habitsKey())
	}
}

func (e *Endpoint) habitsKey() string { return e.address.habitsKey() }

func (a address) habitsKey() string { return a.origin() + " habits v1" }

// habitsOf returns what is known of another host.
func (e *Endpoint) habitsOf(other address) Habits {
	e.memory.mu.Lock()
	defer e.memory.mu.Unlock()
	if e.memory.store == nil {
		return Habits{}
	}
	return readHabits(e.memory.store, other.habitsKey())
}

// readHabits takes a missing or damaged record for a host like most.
func readHabits(store Store, key string) (habits Habits) {
	data, _ := store.ReadRecord(key)
	_ = json.Unmarshal(data, &habits)
	return habits
}

// Habits returns what is known of the host.
func (e *Endpoint) Habits() Habits {
	e.memory.mu.Lock()
	defer e.memory.mu.Unlock()
	return e.memory.habits
}

// Learn changes what is known of the host.
func (e *Endpoint) Learn(change func(*Habits)) {
	m := e.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.habits
	change(&m.habits)
	if m.habits == before || m.store == nil || !e.IsHTTP() {
		return
	}
	stored := readHabits(m.store, e.habitsKey()) // another repository may have added to it
	change(&stored)
	data, _ := json.Marshal(stored)
	_ = m.store.WriteRecord(e.habitsKey(), data) // a read-only cache costs the round trip again
}
