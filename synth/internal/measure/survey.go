// Package measure finds the values that would make the code give what a hot-fix has, where the trace alone cannot tell.
// It has the code compiled with markers in some values, takes each line that shows one for a mold, and reads the hot-fix by those.
// It compiles nothing itself: a Survey says what to try next, and is told what came of it.
package measure

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
)

// Effort is how far a survey goes.
type Effort int

// The efforts.
const (
	// Light tries only what something in the hot-fix points to.
	Light Effort = iota
	// Thorough also marks every value in reach.
	Thorough
	// Blind also turns every flag.
	Blind
)

// Scene is a traced compile, with where to look in it.
type Scene struct {
	Catalog *catalog.Catalog
	// Roots are the values that the things, or their neighbours, are made from. Stuck are those that the trace could not follow.
	Roots, Stuck []*catalog.Origin
	// Around are the references of the instances that hold the things.
	Around []string
	Models []Model
	// CanWrite reports whether some edit can give a slot another value.
	CanWrite func(*Slot) bool
	// Fields are the values that the operator gave for keys of new members.
	Fields map[string]string
	Effort Effort
}

// Model is an instance of a define, of which there could be one more.
type Model struct {
	Ref       string
	Arguments value.Hash
	Required  []string
	// Printed is the names, attributes and texts of what it declares.
	Printed string
}

// Survey is the search for values in one scene.
type Survey struct {
	Scene
	slots     []*Slot
	byAddress map[catalog.Address]*Slot
	writable  map[*Slot]bool
	// asked are the keys that the code looked for in vain. named holds every key that the code spells out.
	asked []Place
	named map[string]bool

	// These follow from the things that are still wrong.
	things       []Thing
	texts        []*wantedText
	changedLines []string
	branches     []*catalog.Branch
	parts        map[*Slot][]part
	stage        int
	steps        []Step

	tried, sketched map[string]bool
	markerCount     int
	// groups wait for a compile each.
	groups       [][]*sketch
	observations []observation
}

// NewSurvey looks around in a scene.
func NewSurvey(scene Scene) *Survey {
	s := &Survey{
		Scene: scene, byAddress: map[catalog.Address]*Slot{}, writable: map[*Slot]bool{}, named: map[string]bool{},
		tried: map[string]bool{}, sketched: map[string]bool{},
	}
	for _, place := range Reach(slices.Concat(scene.Stuck, scene.Roots)) {
		place.Slot = s.own(place.Slot)
		if !slices.Contains(s.slots, place.Slot) {
			s.slots = append(s.slots, place.Slot)
		}
		if len(place.Path) > 0 && place.isMissing() {
			s.asked = append(s.asked, place)
		}
	}
	for _, b := range scene.Catalog.Provenance.Branches {
		for _, key := range b.Keys {
			s.named[key] = true
		}
	}
	for _, d := range scene.Catalog.Provenance.Declarations {
		for _, o := range d.Parameters {
			s.named[o.Name] = s.named[o.Name] || o.Given == catalog.BySpread
		}
	}
	return s
}

// own returns the survey's one slot for an address.
func (s *Survey) own(slot *Slot) *Slot {
	if s.byAddress[slot.Address] == nil {
		s.byAddress[slot.Address] = slot
	}
	if known := s.byAddress[slot.Address]; known.Label == "" {
		known.Label = slot.Label
	}
	return s.byAddress[slot.Address]
}

// Slot returns the slot at an address, if the scene has it in reach.
func (s *Survey) Slot(address catalog.Address) *Slot { return s.byAddress[address] }

func (s *Survey) canWrite(slot *Slot) bool {
	writable, known := s.writable[slot]
	if !known {
		writable = s.CanWrite(slot)
		s.writable[slot] = writable
	}
	return writable
}

// Want says which things are still wrong, and how far to go for them.
func (s *Survey) Want(things []Thing, effort Effort) {
	if effort == s.Effort && reflect.DeepEqual(things, s.things) {
		return
	}
	s.Effort = effort
	s.things = things
	s.texts = nil
	s.changedLines = nil
	for i := range things {
		if things[i].New {
			s.changedLines = append(s.changedLines, strings.ToLower(things[i].Type)+"s")
		}
		for _, text := range things[i].Texts {
			t := newWantedText(&s.things[i], text)
			s.texts = append(s.texts, t)
			s.noteChangedLines(t)
		}
	}
	s.parts = map[*Slot][]part{}
	s.branches = s.telling()
	s.stage = 0
	s.steps = nil
}

func (s *Survey) noteChangedLines(t *wantedText) {
	const most = 60
	if t.Attribute != "content" && !t.thing.New {
		s.changedLines = append(s.changedLines, t.Attribute)
	}
	for _, line := range diff.Lines(t.came + t.gone) {
		if !t.Incidental && len(s.changedLines) < most {
			s.changedLines = append(s.changedLines, line)
		}
	}
}

func (s *Survey) textsOf(thing *Thing) []*wantedText {
	return keep(s.texts, func(t *wantedText) bool { return t.thing == thing })
}

func (s *Survey) hasNewThing() bool {
	return slices.ContainsFunc(s.things, func(t Thing) bool { return t.New })
}

func (s *Survey) hasOnlyNewThings() bool {
	return !slices.ContainsFunc(s.things, func(t Thing) bool { return !t.New })
}

// stages are gone through in order. Each gives steps, or sketches that may lead to some.
var stages = []struct {
	effort   Effort
	steps    func(*Survey) []Step
	sketches func(*Survey) []*sketch
}{
	{effort: Light, steps: (*Survey).removals},
	{effort: Light, steps: func(s *Survey) []Step { return s.substitutions(false) }},
	{effort: Light, steps: (*Survey).firstFlips},
	{effort: Light, steps: (*Survey).narrowNumbers},
	{effort: Light, sketches: (*Survey).namingSketches},
	{effort: Light, sketches: (*Survey).likelySketches},
	{effort: Light, steps: (*Survey).flips},
	{effort: Light, steps: func(s *Survey) []Step { return slices.Concat(s.selections(), s.substitutions(true)) }},
	{effort: Thorough, steps: (*Survey).unmarkable},
	{effort: Thorough, sketches: (*Survey).otherSketches},
	{effort: Thorough, steps: (*Survey).blankedKeys},
	{effort: Blind, steps: (*Survey).blindFlips},
}

// Next returns a step to try, or else marked values to compile and to give to Saw or Refused. With neither, the survey is over.
func (s *Survey) Next() (step *Step, marked []Setting) {
	for {
		if step := s.nextStep(); step != nil {
			return step, nil
		}
		if s.read() {
			continue
		}
		if len(s.groups) > 0 {
			for _, k := range s.groups[0] {
				k.mark(&s.markerCount)
			}
			return nil, settle(s.groups[0], markedValue)
		}
		if s.stage == len(stages) || stages[s.stage].effort > s.Effort {
			return nil, nil
		}
		if stage := stages[s.stage]; stage.steps != nil {
			s.steps = stage.steps(s)
		} else {
			s.plan(stage.sketches(s))
		}
		s.stage++
	}
}

func (s *Survey) nextStep() *Step {
	for len(s.steps) > 0 {
		step := s.steps[0]
		s.steps = s.steps[1:]
		step.Settings = keep(step.Settings, func(setting Setting) bool { return !value.Equal(setting.New, setting.Value) })
		unwritable := slices.ContainsFunc(step.Settings, func(setting Setting) bool { return !s.canWrite(setting.Slot) })
		if len(step.Settings) > 0 && !unwritable && !s.tried[step.key()] {
			s.tried[step.key()] = true
			return &step
		}
	}
	return nil
}

// read makes steps of the best reading that is left, and reports whether there was one.
func (s *Survey) read() bool {
	if len(s.observations) == 0 {
		return false
	}
	r := s.nextReading()
	if len(r.sketches) == 0 {
		return false
	}
	s.steps = s.stepsOf(r)
	for _, k := range r.sketches {
		k.isRead = true
	}
	return true
}

// HasReading reports whether the next step comes from the markers that have been seen.
func (s *Survey) HasReading() bool {
	return slices.ContainsFunc(s.steps, func(step Step) bool { return step.IsRead }) || len(s.steps) == 0 && s.read()
}

// Rival returns another reading of the same things, if the markers that have been seen give one.
func (s *Survey) Rival() *Step {
	s.steps = nil
	if !s.read() {
		return nil
	}
	return s.nextStep()
}

func (s *Survey) plan(sketches []*sketch) {
	const mostInOneCompile = 64
	var fresh []*sketch
	for _, k := range sketches {
		if k == nil {
			continue
		}
		if id := k.id() + k.describe(); !s.sketched[id] && s.canWrite(k.Slot) && !slices.ContainsFunc(fresh, k.overlaps) {
			s.sketched[id] = true
			k.order = len(s.sketched)
			fresh = append(fresh, k)
		}
	}
	s.groups = slices.AppendSeq(s.groups, slices.Chunk(fresh, mostInOneCompile))
}

// Refused takes the error that the marked values gave. Those that it names change or go, and else the group is halved.
func (s *Survey) Refused(fault *catalog.CompileError) {
	group := s.groups[0]
	s.groups = s.groups[1:]
	guilty := blamed(group, fault)
	if guilty == nil {
		s.split(group)
		return
	}
	// An error that names several values and faults none of them is about their being set together.
	isAtFault := func(k *sketch) bool {
		return k.name() == guilty[0].name() && k != guilty[0] || showsMarker(fault.Summary, k.shape)
	}
	if len(guilty) > 1 && !aboutOneValue.MatchString(fault.Summary) && !slices.ContainsFunc(guilty, isAtFault) {
		apart := slices.Collect(slices.Chunk(guilty, 1))
		if others := keep(group, func(k *sketch) bool { return !slices.Contains(guilty, k) }); len(others) > 0 {
			apart = append(apart, others)
		}
		s.groups = slices.Insert(s.groups, 0, apart...)
		return
	}
	if left := keep(group, func(k *sketch) bool { return !slices.Contains(guilty, k) || k.afterRefusal(fault) }); len(left) > 0 {
		s.groups = slices.Insert(s.groups, 0, left)
	}
}

var aboutOneValue = regexp.MustCompile(`expects |no parameter named`)

func (s *Survey) split(group []*sketch) {
	s.groups = slices.Insert(s.groups, 0, group[:len(group)/2], group[len(group)/2:])
}

// Saw takes what the marked values gave.
func (s *Survey) Saw(seen Seen) {
	group := s.groups[0]
	s.groups = s.groups[1:]
	o := observation{Seen: seen, markers: markersOf(group)}
	var shown strings.Builder
	for _, d := range catalog.Diff(s.Catalog, seen.Catalog) {
		if d.New != nil && (d.Old == nil || d.Old.Name != d.New.Name) {
			o.added = append(o.added, d.New)
			if slices.ContainsFunc(s.things, func(thing Thing) bool { return thing.New && thing.Type == typeOf(d.New) }) {
				shown.WriteString(d.New.Name + attributeOf(d.New, "content") + value.Text(d.New.Params))
			}
		}
	}
	isMoved := false
	for _, t := range s.texts {
		if !t.thing.New {
			shown.WriteString(o.textOf(t))
			isMoved = isMoved || t.Attribute == "content" && movesAway(t.Have, o.textOf(t))
		}
	}
	silent := keep(group, func(k *sketch) bool { return !showsMarker(shown.String(), k.shape) })
	s.observations = append(s.observations, o)
	// One marker may have sent the text elsewhere, and the others with it.
	if isMoved && len(silent) > 1 {
		s.split(silent)
	} else if again := keep(silent, (*sketch).afterSilence); len(again) > 0 {
		s.groups = append(s.groups, again)
	}
}

// movesAway reports whether markers made more lines of a text disappear than they changed.
func movesAway(have, marked string) bool {
	removed, added := diff.Changed(have, marked)
	return len(removed) > len(added)
}
