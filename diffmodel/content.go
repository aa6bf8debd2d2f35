package diffmodel

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
)

// overwritten reports whether Puppet replaces the text of the path where it exists.
func (p *pathCheck) overwritten() bool {
	return p.content != nil && conffile.ActionOf(p.governor) == conffile.Writes
}

func (p *pathCheck) checkContent() {
	want := p.texts[p.name]
	untouched := !p.created() && sameContent(p.before, p.after)
	switch {
	case untouched:
		patched := p.content != nil && p.own != nil && !p.keepsContent(p.base.files[p.name], p.own)
		if patched && string(p.content.Bytes) != want.text {
			p.add(Gap{Attribute: "content", Have: string(p.content.Bytes), Want: want.text, Reverts: true, Blocked: want.blocked})
		}
	case want.blocked.Given():
		p.add(Gap{Attribute: "content", Reverts: p.overwritten() || p.purged(), Blocked: want.blocked})
		p.checkEditorsOfHiddenText(want)
	case p.content != nil:
		p.checkWholeContent(want)
	default:
		p.checkEditedContent(want)
	}
}

// checkEditorsOfHiddenText leaves open what becomes of a text with a changed secret, unless its editors leave all of it alone.
func (p *pathCheck) checkEditorsOfHiddenText(want wantedText) {
	steps := p.in.editingSteps(p.name)
	if len(steps) == 0 || p.overwritten() {
		return
	}
	editor := steps[0].Resource
	if p.after.Withheld == "" {
		onFixed := p.runEditors(p.in, p.name, steps, catalog.Path{Kind: string(File), Mode: p.after.Mode, Bytes: []byte(want.text)})
		if len(onFixed.acting) > 0 {
			editor = onFixed.acting[0].Resource
		} else if !p.doubtOf(p.in, p.name, steps, onFixed).Given() {
			return
		}
	}
	p.add(unknownGap("content", reason.EditsHiddenText.With(editor.Ref()).At(editor.Location)))
}

func sameContent(a, b *State) bool { return a.Digest == b.Digest && bytes.Equal(a.Content, b.Content) }

// keepsContent reports whether the patch leaves a file's content as the unpatched code has it.
func (t *Target) keepsContent(base, r *catalog.Resource) bool {
	return base != nil && base.Content != nil && (base.Content.Digest == r.Content.Digest || t.volatile(r.Ref(), "content"))
}

func (p *pathCheck) checkWholeContent(want wantedText) {
	have := want.withoutVolatility(string(p.content.Bytes))
	gap := Gap{Resource: p.governor, Attribute: "content", Have: have, Want: want.text, Reverts: p.overwritten()}
	switch {
	case p.overwritten() && p.in.localSource(p.name) != "" && !p.sourceDiffers():
		gap = Gap{Attribute: "content", Unknown: true, Blocked: reason.SourceNotRecorded.With(p.governor.Ref(), p.in.localSource(p.name))}
	case p.content.Unknown != "":
		gap.Blocked = reason.ContentNotComparable.With(p.governor.Ref(), p.content.Unknown)
	case !p.overwritten() && !p.created():
		// The catalog only seeds the file, so on an existing one only the resources that edit it count.
		p.checkEditedContent(want)
		return
	case have == want.text:
		return
	}
	p.add(gap)
}

func (p *pathCheck) checkEditedContent(want wantedText) {
	if entries := p.entries[p.name]; len(entries) > 0 {
		if line := beyondEntries(want.before, want.text, entries); line != "" {
			p.add(Gap{Attribute: "content", Blocked: reason.ChangedBeyondEntries.With(path.Base(p.name), line)})
		}
		return
	}
	before := catalog.Path{Kind: string(File), Mode: p.after.Mode}
	fixed := catalog.Path{Kind: string(File), Mode: p.after.Mode, Bytes: []byte(want.text)}
	if !p.created() {
		before.Bytes = []byte(want.before)
	}
	steps := p.in.editingSteps(p.name)
	isAsked := len(p.in.asked.steps[p.name]) > 0
	if isAsked {
		steps = p.withoutSecretKeepers(p.in, p.name, steps, before, want.text)
	}
	onFixed := p.runEditors(p.in, p.name, steps, fixed)
	onUnfixed := p.runEditors(p.in, p.name, steps, before)
	gap := Gap{Attribute: "content", Have: string(onUnfixed.left.Bytes), Want: want.text, Reverts: string(onFixed.left.Bytes) != want.text}
	if isAsked {
		gap.Have = respelled(string(before.Bytes), gap.Have, want.text)
		gap.Reverting = onFixed.acting
		gap.Editors = p.in.askedEditors(p.name)
	}
	doubt := p.doubtOf(p.in, p.name, steps, onFixed, onUnfixed)
	switch {
	case onFixed.trouble.Given() || onUnfixed.trouble.Given():
		p.add(Gap{Attribute: "content", Blocked: doubt, Unknown: true})
		return
	case doubt.Given():
		gap.Reverts = false
		p.add(unknownGap("content", doubt))
	}
	if gap.Have != want.text || gap.Reverts {
		p.add(gap)
	}
	if elsewhere := slices.Concat(onFixed.elsewhere, onUnfixed.elsewhere); elsewhere != nil {
		p.add(unknownGap("content", reason.ProviderWritesElsewhere.With(p.name, slices.Compact(slices.Sorted(slices.Values(elsewhere))))))
	}
}

// applyEditor is conffile.Edit, except that it leaves a secret setting as it is. Its value is not known here,
// and a hot-fix that changes it has been blocked already.
func applyEditor(r *catalog.Resource, text string) (edited string, known bool) {
	if r.Type == "Ini_setting" {
		s := conffile.IniSettingOf(r)
		if !s.Absent && (strings.HasPrefix(s.Value, catalog.SensitivePrefix) || HoldsPlaceholder(s.Current(text))) {
			return text, true
		}
	}
	return conffile.Edit(r, text)
}
