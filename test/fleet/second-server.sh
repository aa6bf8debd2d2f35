#!/bin/bash
# Starts another Puppet Server on port 8141, beside that of servers.sh, and prints its process id.
set -euo pipefail
cd /
export HOME=/var/lib/puppet
conf=/etc/puppet/puppetserver/second.d
cp -a /etc/puppet/puppetserver/conf.d $conf
sed -i 's/8140/8141/' $conf/webserver.conf
setpriv --reuid puppet --regid puppet --init-groups java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g -Djruby.lib=/usr/share/jruby/lib \
  -jar /usr/share/puppetserver/puppetserver.jar --config $conf --bootstrap-config /etc/puppet/puppetserver/services.d \
  </dev/null >/var/log/second-server.log 2>&1 &
until [ "$(curl -s --max-time 10 --cacert /var/lib/puppet/ssl/certs/ca.pem https://puppet.example.com:8141/status/v1/simple)" = running ]; do
  if [ -z "$(jobs -r)" ] || [ $SECONDS -gt 600 ]; then
    tail -n 30 /var/log/second-server.log >&2
    exit 1
  fi
  sleep 2
done
echo $!
