package shell

import (
	"strings"
	"testing"
)

func TestEffectsOutsideFiles(t *testing.T) {
	for line, want := range map[string]string{
		"iptables -L -n; iptables-save; nft list ruleset; sysctl -a; ip addr show; ip r s; cat /proc/sys/vm/swappiness": "",
		"sysctl -p; sysctl --system; sysctl -p /etc/sysctl.d/a.conf; iptables-restore </etc/iptables/rules.v4":          "",
		"nft -f /etc/nftables.conf; firewall-cmd --permanent --add-port=81/tcp; swapon -a; hostname -f":                 "",
		"echo 3 >/proc/sys/vm/drop_caches; ip neigh flush all; modprobe -n dummy; psql -l; mysql --version":             "",
		`mysql -Ne 'SHOW GRANTS; SET NAMES utf8'; psql -c '\du'; echo 'select 1' | mysql`:                               "",

		"sudo iptables -I INPUT 2 -m tcp --dport 81 -j DROP": "iptables -I INPUT 2 -m tcp --dport 81 -j DROP: input 81 drop",
		"ip6tables -F INPUT":                                        "ip6tables -F INPUT: ",
		"iptables-restore </root/rules":                             "iptables-restore: ",
		"sysctl -p /tmp/a.conf":                                     "sysctl -p /tmp/a.conf: ",
		"nft 'add rule inet f in drop'":                             "nft add rule inet f in drop: rule inet f in drop",
		"sysctl -w a.b=1 c/d='2 3'":                                 "sysctl a.b=1: a.b 1|sysctl c/d=2 3: c.d 2 3",
		"cd /proc/sys/vm; echo 1 >swappiness":                       "echo 1 > /proc/sys/vm/swappiness: vm.swappiness 1",
		"echo 1 | sudo tee /proc/sys/vm/swappiness":                 "echo 1 > /proc/sys/vm/swappiness: vm.swappiness 1",
		"ip r a 192.0.2.0/24 dev lo":                                "ip r a 192.0.2.0/24 dev lo: 192.0.2.0 24 lo",
		`mysql -pSecret -e "CREATE USER 'a'@'h' IDENTIFIED BY 'x'"`: "mysql CREATE ...: a h",
		"su postgres -c psql <<END\nDROP ROLE a;\nEND":              "psql: " + UnknownText,
		"sudo -u postgres psql <<END\n\\c app\nDROP ROLE a;\nEND":   "psql DROP ...: a",
		"mysql app": "mysql: " + UnknownText,
	} {
		var got []string
		for _, effect := range Read(line, "/", nil).Effects {
			got = append(got, effect.Call+": "+strings.Join(effect.Words, " "))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
