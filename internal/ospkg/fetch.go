package ospkg

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/internal/catalog"
)

// Both scripts print one paragraph per package, in the form of a Debian control file, with the further fields Paths and Texts.
var (
	//go:embed apt.sh
	aptScript string
	//go:embed dnf.sh
	dnfScript string
)

var scriptOfFamily = map[string]string{"Debian": aptScript, "RedHat": dnfScript}

const maxFetchTime = 10 * time.Minute

// fetch asks the archive of the node's release: with this machine's own tools and sources, in a private apt root, or in a container.
func (s *Source) fetch(ctx context.Context, names []string) ([]catalog.Package, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.Limit, maxFetchTime))
	defer cancel()
	script := scriptOfFamily[s.Distribution.Family]
	if script == "" {
		return nil, fmt.Errorf("package lists can be fetched for the Debian and Red Hat families only, not for %s", s.Distribution)
	}
	scratch, err := os.MkdirTemp("", "repair-packages")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	isNeeded := func(name string) bool { return s.known[name] == nil || slices.Contains(names, name) }
	have := slices.DeleteFunc(slices.Sorted(maps.Keys(s.known)), isNeeded)
	launch := []string{"env", "HAVE=" + strings.Join(have, " ")}
	switch {
	case s.Image != "":
		launch, err = s.inContainer(launch)
	case s.local && s.Mirror == "":
	case s.Distribution.Family == "Debian":
		launch, err = s.inAptRoot(ctx, launch)
	case s.Mirror != "":
		launch = append(launch, "MIRROR="+s.Mirror, "RELEASE="+s.Distribution.Release)
	default:
		err = s.otherRelease()
	}
	if err != nil {
		return nil, err
	}
	listing, err := output(ctx, scratch, slices.Concat(launch, []string{"sh", "-c", script, "lists"}, names)...)
	s.Offline = errors.Is(ctx.Err(), context.DeadlineExceeded)
	if s.Offline {
		err = fmt.Errorf("no answer in %s", cmp.Or(s.Limit, maxFetchTime))
	}
	if err != nil {
		err = fmt.Errorf("fetching package lists for %s: %w", s.Distribution, err)
	}
	for _, name := range lackedIn(listing) {
		s.noteLacked(name)
	}
	return parseListing(listing), err
}

func (s *Source) otherRelease() error {
	return fmt.Errorf("the node runs %s and this machine does not: "+
		"name its archive with --mirror or a container image with --image, or import its package lists", s.Distribution)
}

func (s *Source) inContainer(launch []string) ([]string, error) {
	for _, engine := range []string{"podman", "docker"} {
		if _, err := exec.LookPath(engine); err == nil {
			run := []string{engine, "run", "--rm", "--workdir", "/tmp", "--entrypoint", "", "--", s.Image}
			return slices.Concat(run, launch, []string{"UPDATE=yes"}), nil
		}
	}
	return nil, errors.New("--image needs podman or docker, and neither is on PATH")
}

// inAptRoot sets apt up with lists of its own for the node's release, and nothing installed.
// It needs no root and leaves the system's alone.
func (s *Source) inAptRoot(ctx context.Context, launch []string) ([]string, error) {
	mirror, d := s.Mirror, s.Distribution
	if here := distributionAt(s.Root); mirror == "" && here.ID == d.ID {
		uris, _ := output(ctx, "", "apt-get", "indextargets", "--format", "$(REPO_URI)", "Release: "+here.Codename, "Component: main")
		mirror, _, _ = strings.Cut(uris, "\n")
	}
	fitsConfig := validName(d.Codename) && validName(d.String()) && !strings.ContainsAny(mirror+string(s.Cache), "\n\"")
	if mirror == "" || s.Cache == "" || !fitsConfig {
		return nil, s.otherRelease()
	}
	components := "main contrib"
	if d.ID == "ubuntu" {
		components = "main universe"
	}
	root, err := filepath.Abs(filepath.Join(string(s.Cache), d.String(), "apt"))
	files := map[string]string{
		"status":       "",
		"sources.list": fmt.Sprintf("deb %s %s %s\n", mirror, d.Codename, components),
		"apt.conf":     strings.ReplaceAll(aptRootSettings, "ROOT", root),
	}
	err = errors.Join(err, os.MkdirAll(filepath.Join(root, "lists", "partial"), 0o755))
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	return append(launch, "SETTINGS="+filepath.Join(root, "apt.conf"), "UPDATE=yes"), err
}

const aptRootSettings = `#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear APT::Default-Release;
Dir::State "ROOT";
Dir::State::status "ROOT/status";
Dir::Cache "ROOT";
Dir::Etc::SourceList "ROOT/sources.list";
Dir::Etc::SourceParts "-";
Dir::Etc::Preferences "-";
Dir::Etc::PreferencesParts "ROOT/lists/partial";
Acquire::Languages "none";
`

func parseListing(listing string) []catalog.Package {
	var found []catalog.Package
	for fields := range stanzas(listing) {
		p := describeDeb(fields.record())
		// A paragraph that lacks its last field was cut short.
		if fields["Complete"] == "" || !validName(p.Name) {
			continue
		}
		names := strings.FieldsFunc(fields["Paths"], func(r rune) bool { return r == '\n' })
		names = slices.DeleteFunc(names, func(name string) bool { return len(name) > maxPath })
		addFiles(&p, listedFiles(names, fields["Untyped"] != ""))
		slices.Sort(p.Directories)
		if texts := textsIn(fields["Texts"]); fields["Texts"] != "" {
			read := func(name string) string { return texts[name] }
			p.Made = withLasting(madeBy(&p, texts["preinst"], texts["postinst"], read), texts["postrm"])
			p.Programs = programsOf(&p, read)
		}
		found = append(found, p)
	}
	return found
}

// textsIn reads lines of a text in base64 and its name.
func textsIn(field string) map[string]string {
	texts := map[string]string{}
	for line := range strings.SplitSeq(field, "\n") {
		encoded, name, _ := strings.Cut(line, " ")
		text, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(encoded, ":")) // A damaged one is not followed.
		texts[name] = string(text)
	}
	return texts
}

// lackedIn lists the names that the archive is said not to have.
func lackedIn(listing string) (names []string) {
	for fields := range stanzas(listing) {
		if fields["Lacked"] != "" {
			names = append(names, fields["Package"])
		}
	}
	return names
}

// maxPath is the length of the longest path that the kernel takes.
const maxPath = 4096

// listedFiles takes a name that ends in a slash for a directory. In an untyped list, so is one that has something in it
// or ends in .d, and a file in /etc is configuration.
func listedFiles(names []string, untyped bool) []File {
	var files []File
	parents := map[string]bool{}
	for _, name := range names {
		for dir := path.Dir(path.Join("/", name)); untyped && dir != "/" && !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
			files = append(files, File{Path: dir, Directory: true})
		}
	}
	for _, listed := range names {
		name := path.Join("/", listed)
		if name == "/" || parents[name] {
			continue
		}
		isDirectory := strings.HasSuffix(listed, "/") || untyped && strings.HasSuffix(name, ".d")
		files = append(files, File{Path: name, Directory: isDirectory, Config: untyped && strings.HasPrefix(name, "/etc/")})
	}
	return files
}
