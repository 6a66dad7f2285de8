// Package browsertest opens a page in headless Chromium for a test.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// A Tab is an open page.
type Tab struct{ ctx context.Context }

// Open shows a page at 1280 x 1000 pixels until the test ends. It skips the test if there is no Chromium.
func Open(t *testing.T, page []byte) Tab {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.Flag("disable-component-update", true))
	ctx, stopWaiting := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopWaiting()
	})
	b := Tab{ctx}
	b.Do(t, chromedp.EmulateViewport(1280, 1000))
	b.Show(t, page)
	return b
}

// Show replaces the tab's page.
func (b Tab) Show(t *testing.T, page []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(path, page, 0o644); err != nil {
		t.Fatal(err)
	}
	b.Do(t, chromedp.Navigate("file://"+filepath.ToSlash(path)))
}

// Do takes some steps in the tab.
func (b Tab) Do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

// Run takes a step that has a result.
func Run[T any](t *testing.T, b Tab, action chromedp.Action[T]) T {
	t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// Text returns the value of a JavaScript expression as text. In it, all(selector) lists the elements that match.
func (b Tab) Text(t *testing.T, expression string) string {
	t.Helper()
	const all = "const all = (selector) => [...document.querySelectorAll(selector)];"
	return Run(t, b, chromedp.Evaluate[string]("{"+all+"String("+expression+")}"))
}

// Expect fails the test unless an expression's Text is as wanted.
func (b Tab) Expect(t *testing.T, expression, want string) {
	t.Helper()
	if got := b.Text(t, expression); got != want {
		t.Errorf("%s\n got %q\nwant %q", expression, got, want)
	}
}
