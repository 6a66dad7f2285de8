package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ratelab/ratelab/internal/browsertest"
)

// pageOf returns the page that a command writes, whether or not its checks pass.
func pageOf(t *testing.T, command string) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), "page.html")
	said, _ := exec.CommandContext(t.Context(), "ratelab",
		append(strings.Fields(command), "--html", file)...).CombinedOutput()
	page, err := os.ReadFile(file)
	if err != nil {
		t.Fatalf("%s: %s", command, said)
	}
	return page
}

const twoConfigs = " --config ../../docs/examples/admission.yaml --config ../../docs/examples/gate-limits.yaml"

func TestPagesInChromium(t *testing.T) {
	b := browsertest.Open(t, nil)

	t.Run("the first screen has the answer", func(t *testing.T) {
		const onScreen = `all("header p, td").filter((e) => e.getBoundingClientRect().bottom < innerHeight)` +
			`.map((e) => e.textContent).join("\n")`
		b.Do(t, chromedp.EmulateViewport(1280, 720))
		for command, wants := range map[string][]string{
			"run": {
				"Other tenants would lose 20.3%", "drains the shared Server limit", "remove the Server limit",
			},
			"run --max-collateral 0": {"Check failed"},
			"plan cluster --set nodes=300": {
				"This is a model", "nodes=300", "The planned limits: Namespace",
			},
			"sweep cronjobs --vary Namespace.burst=40:200:10": {"smallest limits in this sweep", "Namespace.burst=130"},
			"run cronjobs" + twoConfigs:                       {"is better for"},
		} {
			b.Show(t, pageOf(t, command))
			got := b.Text(t, onScreen)
			for _, want := range wants {
				if !strings.Contains(got, want) {
					t.Errorf("the first screen of %s lacks %q:\n%s", command, want, got)
				}
			}
		}
	})

	t.Run("rates sort by value", func(t *testing.T) {
		b.Show(t, pageOf(t, "run --limit Server=5000/9000 --limit Namespace=15/60 --limit User=900/900"))
		for _, want := range []string{"Namespace,User,Server", "Server,User,Namespace"} {
			b.Do(t, chromedp.Click(chromedp.CSS(".sortable th:nth-child(2) span")))
			b.Expect(t, `[...all(".sortable")[0].tBodies[0].rows].map((row) => row.cells[0].textContent)`, want)
		}
	})

	t.Run("a phone shows that a table goes on", func(t *testing.T) {
		b.Do(t, chromedp.EmulateViewport(360, 700))
		b.Show(t, pageOf(t, "run"))
		b.Do(t, chromedp.WaitVisible(chromedp.CSS(".cut-off")))
		b.Expect(t, `all(".rows").every((box) => box.scrollWidth > box.clientWidth + 1 === box.parentElement.matches(".cut-off"))`, "true")
		b.Expect(t, `getComputedStyle(all(".timeline")[0]).touchAction`, "pan-y pinch-zoom")
	})

	t.Run("the last columns are printed", func(t *testing.T) {
		if _, err := exec.LookPath("pdftotext"); err != nil {
			t.Skip("pdftotext is not on PATH")
		}
		b.Show(t, pageOf(t, "run llm-flapping"+twoConfigs))
		lastCells := b.Text(t, `all(".sortable td[data-value]:last-child").map((cell) => cell.textContent).join(" ")`)
		read := exec.CommandContext(t.Context(), "pdftotext", "-", "-")
		read.Stdin = strings.NewReader(string(browsertest.Run(t, b, chromedp.PrintToPDF())))
		text, err := read.Output()
		if err != nil || lastCells == "" {
			t.Fatalf("%v, with the cells %q", err, lastCells)
		}
		for want := range strings.FieldsSeq(lastCells) {
			if !strings.Contains(string(text), want) {
				t.Errorf("the printed page lacks %s", want)
			}
		}
	})
}
