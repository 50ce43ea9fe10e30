package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
)

//go:embed assets
var assets embed.FS

// assetVersion changes with any asset, so that browsers can keep them for good.
var assetVersion = sync.OnceValue(func() string {
	digest := sha256.New()
	_ = fs.WalkDir(assets, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := assets.ReadFile(path) // a folder has none
		digest.Write(content)
		return nil
	})
	return hex.EncodeToString(digest.Sum(nil)[:6])
})

func assetPath(name string) string { return "/assets/" + assetVersion() + "/" + name }

// serveAsset also answers for another version, which a node that has been upgraded asks for. That reply is not kept.
func serveAsset(c *gin.Context) {
	path := "assets" + c.Param("path")
	if info, err := fs.Stat(assets, path); err != nil || info.IsDir() {
		c.Status(http.StatusNotFound)
		return
	}
	if c.Param("version") == assetVersion() {
		c.Header("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(c.Writer, c.Request, assets, path)
}
