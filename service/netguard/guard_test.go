package netguard

import (
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
)

func TestPermits(t *testing.T) {
	guard := New([]netip.Prefix{
		netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fd00:1::/32"), netip.MustParsePrefix("0.0.0.0/31"),
	})
	addresses := map[bool]string{
		true: `1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2606:4700::1111
			::ffff:1.1.1.1 64:ff9b::1.1.1.1 2002:101:101::1 10.1.2.3 ::ffff:10.1.2.3 fd00:1::5`,
		false: `0.0.0.0 0.1.2.3 10.2.0.1 100.64.0.1 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.1
			172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:0:10.2.0.1 64:ff9b::169.254.169.254 64:ff9b::10.1.2.3 64:ff9b:1::1.1.1.1
			2002:7f00:1:: 2002:a9fe:a9fe::1 2001::1 2001:db8::1 100::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1
			fe80::1%eth0 fd00:1::5%eth0 2606:4700::1111%eth0`,
	}
	for want, list := range addresses {
		for address := range strings.FieldsSeq(list) {
			if got := guard.permits(netip.MustParseAddr(address)); got != want {
				t.Errorf("permits(%s) = %t", address, got)
			}
		}
	}
}

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestDialChecksTheResolvedAddress(t *testing.T) {
	numeric := listen(t, "tcp", "127.0.0.1:0")
	for _, address := range []string{numeric, strings.Replace(numeric, "127.0.0.1", "localhost", 1)} {
		_, err := New(nil).DialContext(t.Context(), "tcp4", address)
		if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), numeric) || !strings.Contains(err.Error(), "QSCHED_ALLOW_NETWORKS") {
			t.Errorf("dial %s: got %v, want a refusal that names the address and the setting", address, err)
		}
		conn, err := New([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}).DialContext(t.Context(), "tcp4", address)
		if err != nil {
			t.Fatalf("dial %s once allowed: %v", address, err)
		}
		_ = conn.Close()
	}
}

func TestDialRefusesUnixSockets(t *testing.T) {
	socket := listen(t, "unix", filepath.Join(t.TempDir(), "s"))
	if _, err := New(nil).DialContext(t.Context(), "unix", socket); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v, want a refusal", err)
	}
}
