package config

import "testing"

func TestAnEmptyFieldTakesItsSignsAlong(t *testing.T) {
	for form, want := range map[Form]string{
		"[{ticket}] {title}": "Raise {node}", "fix/{ticket}-{node}": "fix/web1", "{title} ({ticket})": "Raise {node}",
	} {
		if got := form.Filled(map[string]string{"title": "Raise {node}", "node": "web1"}); got != want {
			t.Errorf("%s: got %q", form, got)
		}
	}
}

func TestWhatRulesProtect(t *testing.T) {
	var rules Rules
	for _, value := range []string{"class Profile::Ssh", "data/common.yaml", "*.eyaml"} {
		if err := rules.set("protect", value); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]bool{
		"site/profile/manifests/ssh.pp": true, "site/profile/manifests/ssh/keys.pp": true, "site/profile/manifests/sshguard.pp": false,
		"data/common.yaml": true, "site/x/data/common.yaml": false, "data/nodes/a.eyaml": true,
	} {
		if rules.ProtectsFile(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
	if rules.set("protect", "class a b") == nil || rules.set("branch", "{tiket}") == nil {
		t.Error("a faulty rule is taken")
	}
}
