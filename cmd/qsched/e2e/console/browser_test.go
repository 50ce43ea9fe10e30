package console

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

const width, height = 1280, 900

// viewerZone is half an hour off UTC's hours, and has no daylight saving.
const viewerZone = "Asia/Tehran"

// browser is Chromium, driven by real clicks and keys. Anything in its console fails the test.
type browser struct {
	t              *testing.T
	ctx            context.Context
	url, downloads string

	mu sync.Mutex
	// refusals are parts of the browser's own notes on requests that the test means to fail.
	refusals []string
}

func openBrowser(t *testing.T, node *e2e.Node) *browser {
	path, flags := testenv.Chromium(t)
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.WindowSize(width, height), chromedp.WSURLReadTimeout(patience)}
	for _, flag := range flags {
		options = append(options, chromedp.Flag(flag, true))
	}
	b := &browser{t: t, url: node.URL, downloads: t.TempDir()}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], options)...)
	ctx, stop := chromedp.NewContext(allocator)
	b.ctx = ctx

	var watching sync.WaitGroup
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && message.Type != "debug" && !b.isExpected(message.Text) {
				t.Errorf("the browser's console: %s: %s (%s)", message.Type, message.Text, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		stop()
		stopAllocator()
		watching.Wait()
	})
	_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: viewerZone})
	must(t, err)
	_, err = chromedp.CallBrowser(ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads})
	must(t, err)
	return b
}

func (b *browser) expectRefusals(notes ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals = append(b.refusals, notes...)
}

func (b *browser) isExpected(message string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.HasPrefix(message, "Failed to load resource") && slices.ContainsFunc(b.refusals, func(note string) bool { return strings.Contains(message, note) })
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

// until waits for a script to give something but null, on a page that has loaded. Unlike chromedp's waits, it outlasts a navigation.
func until[T any](b *browser, script string, args ...any) T {
	b.t.Helper()
	encoded, err := json.Marshal(args)
	must(b.t, err)
	call := fmt.Sprintf(`document.readyState === "complete" ? (%s)(...(%s ?? [])) ?? null : null`, script, encoded)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		found, err := chromedp.Run(b.ctx, chromedp.Evaluate[*T](call))
		if err == nil && found != nil {
			return *found
		}
		if time.Now().After(deadline) {
			shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location + "\n" + document.querySelector("main").innerText`))
			b.t.Fatalf("waited for %s of %s (%v), at %s", script, encoded, err, shown)
		}
	}
}

// await waits until a visible element holds the text, and returns all of its text.
func (b *browser) await(selector, text string) string {
	b.t.Helper()
	return until[string](b, `(selector, text) => [...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && e.textContent.includes(text))?.textContent`, selector, text)
}

func (b *browser) awaitCount(selector string, count int) {
	b.t.Helper()
	until[bool](b, `(selector, count) => document.querySelectorAll(selector).length === count || null`, selector, count)
}

// click presses the mouse on an element once nothing covers it.
func (b *browser) click(selector string) {
	b.t.Helper()
	at := until[[2]float64](b, `(selector) => {
		const target = document.querySelector(selector);
		if (!target?.checkVisibility()) return null;
		target.scrollIntoView({ block: "center" });
		const { x, y, width, height } = target.getClientRects()[0];
		const at = [x + width / 2, y + height / 2];
		return target.contains(document.elementFromPoint(...at)) && !document.getAnimations().some((a) => a.effect.target.contains(target)) ? at : null;
	}`, selector)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func named(name string) string { return fmt.Sprintf("[name=%q]", name) }

// fill types over the last field of that name.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	until[bool](b, `(selector) => {
		const field = [...document.querySelectorAll(selector)].findLast((e) => e.checkVisibility());
		field?.focus();
		field?.select();
		return field && true;
	}`, named(name))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	must(b.t, err)
}

func (b *browser) choose(name, value string) {
	b.t.Helper()
	until[bool](b, `(selector, value) => {
		const menu = [...document.querySelectorAll(selector)].at(-1);
		if (menu) menu.value = value;
		return menu?.dispatchEvent(new Event("input", { bubbles: true }));
	}`, named(name), value)
}

func (b *browser) value(name string) string {
	b.t.Helper()
	return until[string](b, `(selector) => [...document.querySelectorAll(selector)].at(-1)?.value`, named(name))
}

func (b *browser) path() string {
	b.t.Helper()
	return until[string](b, `() => location.pathname`)
}

func (b *browser) signIn(api *e2e.Client) {
	b.t.Helper()
	b.fill("token", tokenOf(api))
	b.do(chromedp.KeyEvent("\r"))
	b.await(".sidebar", "Sign out")
}

// confirm presses a button, and then agrees to its question.
func (b *browser) confirm(selector string) {
	b.t.Helper()
	b.click(selector)
	b.click("dialog [value=yes]")
}

// download returns the content of the file that a link saves.
func (b *browser) download(selector, pattern string) string {
	b.t.Helper()
	b.click(selector)
	var content []byte
	testenv.Eventually(b.t, "a file named "+pattern, patience, func() bool {
		if files, _ := filepath.Glob(filepath.Join(b.downloads, pattern)); len(files) > 0 {
			content, _ = os.ReadFile(files[0])
		}
		return len(content) > 0
	})
	return string(content)
}
