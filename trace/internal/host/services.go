package host

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const statusTimeout = 3 * time.Second

// Service is one systemd unit or init script.
type Service struct {
	// Running is "true" or "false", and Enabled may also be "mask". Each is empty if unknown.
	Running, Enabled string
	// Instance changes with every start, and Reload with every reload, where that can be seen.
	Instance, Reload string
	// OnDemand is set for a unit that starts and stops by itself, such as one behind a timer or a socket.
	OnDemand bool
	// Static is set for a unit that no link enables, yet systemd starts it at boot or when needed.
	Static bool
}

// ReadServices returns the services by name, without ".service".
func ReadServices(ctx context.Context) (map[string]Service, error) {
	_, err := os.Stat("/run/systemd/system")
	systemd := err == nil
	services := map[string]Service{}
	if systemd {
		const properties = "--property=Id,ActiveState,UnitFileState,InvocationID,ExecMainStartTimestampMonotonic," +
			"ExecReload,TriggeredBy,Type,RemainAfterExit,Transient"
		out, err := Output(ctx, time.Minute, "systemctl", "show", "--no-pager", properties, "*.service", "*.timer", "*.socket")
		if err != nil {
			return nil, err
		}
		services = parseUnits(out)
	}
	units := unitStates("/")
	for name, enabled := range units {
		service, loaded := services[name]
		if systemd && !loaded {
			service.Running = "false"
		}
		service.Enabled = enabled
		services[name] = service
	}

	for name, service := range services {
		if IsInstance(name) && service.Enabled == "" {
			service.Enabled = "false"
			services[name] = service
		}
	}

	var statuses errgroup.Group
	statuses.SetLimit(8)
	var mutex sync.Mutex
	scripts, _ := filepath.Glob("/etc/init.d/*")
	oldest := sync.OnceValue(oldestProcesses)
	for _, script := range scripts {
		statuses.Go(func() error {
			name := strings.TrimSuffix(filepath.Base(script), ".sh")
			text := readScript(script)
			if text == "" {
				return nil
			}
			var running, instance string
			if !systemd {
				running = scriptStatus(ctx, script, text)
				if running == "true" {
					instance = daemonInstance(name, text, oldest())
				}
			}
			mutex.Lock()
			defer mutex.Unlock()
			service := services[name]
			if !systemd {
				service.Running = running
				service.Instance = instance
			} else if service.Running == "" {
				service.Running = "false"
			}
			if enabled := runlevelState("/", filepath.Base(script)); units[name] == "" || !systemd && units[name] != "mask" && enabled != "" {
				service.Enabled = enabled
				if enabled == "" {
					service.Enabled = "false"
				}
			}
			services[name] = service
			return nil
		})
	}
	return services, statuses.Wait()
}

var reloadTime = regexp.MustCompile(`start_time=\[([^\]]*)\].*? pid=(\d+)`)

// parseUnits reads what `systemctl show` prints.
func parseUnits(out string) map[string]Service {
	services := map[string]Service{}
	for block := range strings.SplitSeq(out, "\n\n") {
		fields := map[string]string{}
		for line := range strings.SplitSeq(block, "\n") {
			key, text, _ := strings.Cut(line, "=")
			fields[key] += text
		}
		name := strings.TrimSuffix(fields["Id"], ".service")
		if name == "" || fields["Transient"] == "yes" {
			continue
		}
		service := Service{
			Running:  strconv.FormatBool(slices.Contains([]string{"active", "reloading", "activating"}, fields["ActiveState"])),
			Static:   slices.Contains([]string{"static", "indirect", "alias"}, fields["UnitFileState"]),
			Instance: fields["InvocationID"] + fields["ExecMainStartTimestampMonotonic"],
			OnDemand: isOnDemand(fields),
		}
		for _, parts := range reloadTime.FindAllStringSubmatch(fields["ExecReload"], -1) {
			if parts[2] != "0" {
				service.Reload += parts[1] + parts[2]
			}
		}
		services[name] = service
	}
	return services
}

func isOnDemand(unit map[string]string) bool {
	id := unit["Id"]
	ofLogin := strings.HasPrefix(id, "user@") || strings.HasPrefix(id, "user-runtime-dir@") || strings.Contains(id, "getty@")
	return ofLogin || unit["TriggeredBy"] != "" || unit["Type"] == "dbus" || unit["Type"] == "oneshot" && unit["RemainAfterExit"] != "yes"
}

// unitStates tells from the links below root whether each unit is enabled, which needs no running systemd.
func unitStates(root string) map[string]string {
	states := map[string]string{}
	each := func(pattern string, visit func(name, path string)) {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, path := range paths {
			if ext := filepath.Ext(path); (ext == ".service" || ext == ".timer" || ext == ".socket") && !strings.HasSuffix(path, "@"+ext) {
				visit(strings.TrimSuffix(filepath.Base(path), ".service"), path)
			}
		}
	}
	masked := map[string]bool{}
	for _, dir := range []string{"lib", "usr/lib", "etc"} {
		each(dir+"/systemd/system/*", func(name, path string) {
			// A link under another name is an alias.
			if target, err := os.Readlink(path); err != nil || filepath.Base(target) == filepath.Base(path) {
				states[name] = "false"
			} else if target == "/dev/null" {
				masked[name] = true
			}
		})
	}
	for _, pattern := range []string{"etc/systemd/system/*.wants/*", "etc/systemd/system/*.requires/*"} {
		each(pattern, func(name, _ string) { states[name] = "true" })
	}
	for name := range masked {
		states[name] = "mask"
	}
	return states
}

// IsInstance reports whether a unit is made from a template. It has no file, so it is listed only while it is enabled or loaded.
func IsInstance(name string) bool { return strings.Contains(name, "@") }

// UnitAliases returns the unit that each alias stands for, both without ".service".
func UnitAliases() map[string]string {
	aliases := map[string]string{}
	for _, dir := range []string{"/lib", "/usr/lib", "/etc"} {
		paths, _ := filepath.Glob(dir + "/systemd/system/*.service")
		for _, path := range paths {
			target, _ := os.Readlink(path) // It fails for all but a link.
			if alias, unit := AliasAt(path, target); alias != "" {
				aliases[alias] = unit
			}
		}
	}
	return aliases
}

// AliasAt returns the alias that a link makes and the unit that it stands for, or "" if it makes none.
func AliasAt(link, target string) (alias, unit string) {
	alias, isService := strings.CutSuffix(filepath.Base(link), ".service")
	unit, ofService := strings.CutSuffix(filepath.Base(target), ".service")
	if !isService || !ofService || alias == unit || strings.HasSuffix(unit, "@") || !strings.HasSuffix(filepath.Dir(link), "/systemd/system") {
		return "", ""
	}
	return alias, unit
}

// runlevelState is whether an init script starts at boot, or "" if it has no links at all.
func runlevelState(root, script string) string {
	state := ""
	for _, level := range "2345S" {
		links, _ := os.ReadDir(filepath.Join(root, "etc", "rc"+string(level)+".d"))
		for _, link := range links {
			if name := link.Name(); len(name) > 3 && name[3:] == script {
				if name[0] == 'S' {
					return "true"
				}
				state = "false"
			}
		}
	}
	return state
}

var notService = regexp.MustCompile(`/(?:rc|rcS|halt|reboot|single|killall|functions|skeleton|README|sendsigs|umount\w*(?:\.sh)?)$|` +
	`~$|\.(?:dpkg-\w+|bak|orig|old|rpm\w+)$`)

func readScript(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 || info.Size() > 1<<20 || notService.MatchString(path) {
		return ""
	}
	return readText(path)
}

var hasStatus = regexp.MustCompile(`(?m)^\s*\(?(?:[\w"'-]+\s*\|\s*)*["']?status["']?(?:\s*\|\s*[\w"'-]+)*\s*\)|init-d-script`)

// scriptStatus asks an init script, but only one that has such an action: others may start something whatever they are told.
func scriptStatus(ctx context.Context, script, text string) string {
	if !hasStatus.MatchString(text) {
		return ""
	}
	_, err := Output(ctx, statusTimeout, script, "status")
	var exit *exec.ExitError
	switch {
	case err == nil:
		return "true"
	case errors.As(err, &exit) && exit.ExitCode() >= 1 && exit.ExitCode() <= 3:
		return "false"
	}
	return ""
}

var daemonPath = regexp.MustCompile(`/s?bin/([\w.-]+)`)

// daemonInstance identifies the oldest process that is named like the service, or like a daemon that its script names.
func daemonInstance(name, script string, oldest map[string]int64) string {
	candidates := []string{name, name + "d"}
	for line := range strings.Lines(script) {
		if parts := daemonPath.FindStringSubmatch(line); parts != nil && strings.HasPrefix(strings.TrimSpace(line), "DAEMON=") {
			candidates = append(candidates, parts[1])
		}
	}
	for _, candidate := range candidates {
		if started, found := oldest[candidate[:min(len(candidate), 15)]]; found {
			return strconv.FormatInt(started, 10)
		}
	}
	return ""
}

// oldestProcesses has, for each program name, when its oldest living child of init started.
func oldestProcesses() map[string]int64 {
	oldest := map[string]int64{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, stat := range stats {
		text := readText(stat)
		open := strings.IndexByte(text, '(')
		end := strings.LastIndexByte(text, ')')
		if open < 0 || end < open {
			continue
		}
		if fields := strings.Fields(text[end+1:]); len(fields) > 19 && fields[0] != "Z" && fields[1] == "1" {
			started, _ := strconv.ParseInt(fields[19], 10, 64)
			if known, found := oldest[text[open+1:end]]; !found || started < known {
				oldest[text[open+1:end]] = started
			}
		}
	}
	return oldest
}
