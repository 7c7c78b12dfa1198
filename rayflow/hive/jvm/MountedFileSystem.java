package rayflow.hive;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;
import org.apache.hadoop.util.functional.RemoteIterators;

/** Follows the run's mounts, so that the metastore keeps the locations that the app wrote. */
public final class MountedFileSystem extends FileSystem {
    /** The longest prefix comes first. See Turns for who may change it. */
    static volatile JsonNode mounts = Engine.JSON.createArrayNode();

    private static final Map<String, FileSystem> stores = new HashMap<>();
    private static final long BLOCK = 128 << 20;

    private URI uri;

    /** The local disk without .crc files, which would count in fs:dirSize and go stale under scripts. */
    public static final class Local extends LocalFileSystem {
        public Local() {
            super(new RawLocalFileSystem() {
                /** The umask decides. Without Hadoop's native library this would start a chmod for each file. */
                @Override
                public void setPermission(Path path, FsPermission permission) throws IOException {
                    if (permission.toShort() != 0755 && permission.toShort() != 0644) super.setPermission(path, permission);
                }
            });
            setWriteChecksum(false);
            setVerifyChecksum(false);
        }

        /** Hive adds a file to a table by trying names until one is free, and the disk would replace the first. */
        @Override
        public boolean rename(Path source, Path target) throws IOException {
            synchronized (Local.class) {
                return !pathToFile(target).isFile() && super.rename(source, target);
            }
        }
    }

    private record Place(FileSystem store, Path path, boolean isMountPoint) {
        /** A mount's folder counts as there before its first write. Hive needs some parent of a new folder to exist. */
        boolean isYetToBeMade() throws IOException {
            return isMountPoint && !store.exists(path);
        }
    }

    private Place place(Path given) throws IOException {
        String path = makeQualified(given).toUri().getPath(), scheme = uri.getScheme().replaceAll("^s3[an]$", "s3");
        String host = String.valueOf(uri.getAuthority()).toLowerCase(Locale.ROOT);
        if (scheme.equals("hdfs")) host = host.replaceAll(":8020$", "");
        for (JsonNode mount : mounts) {
            String prefix = mount.get("path").asText(), wanted = mount.get("host").asText();
            if (mount.get("store").asText().equals(scheme) && (wanted.isEmpty() || wanted.equals(host)) && (path + "/").startsWith(prefix + "/")) {
                String rest = path.substring(prefix.length());
                Path real = new Path(mount.get("target").asText() + rest);
                return new Place(store(real.toUri()), real, rest.length() <= 1);
            }
        }
        if (!scheme.equals("hdfs")) return new Place(store(uri), makeQualified(given), false);
        throw new IOException(makeQualified(given) + " is not mounted; add a mount such as hdfs://=./lake");
    }

    private static synchronized FileSystem store(URI of) throws IOException {
        String key = of.getScheme() + "://" + of.getAuthority();
        if (!stores.containsKey(key)) {
            FileSystem store = FileSystem.newInstance(of, Engine.spark.hadoopConfiguration());
            stores.put(key, store instanceof Local local ? local.getRaw() : store);
        }
        return stores.get(key);
    }

    @Override
    public void initialize(URI name, Configuration conf) throws IOException {
        super.initialize(name, conf);
        setConf(conf);
        uri = URI.create(name.getScheme() + "://" + (name.getAuthority() == null ? "/" : name.getAuthority()));
    }

    @Override
    public URI getUri() {
        return uri;
    }

    @Override
    public String getScheme() {
        return uri.getScheme();
    }

    @Override
    public Path getWorkingDirectory() {
        return new Path(uri.getScheme(), uri.getAuthority(), "/");
    }

    @Override
    public void setWorkingDirectory(Path path) {}

    @Override
    public FSDataInputStream open(Path path, int buffer) throws IOException {
        Place at = place(path);
        return at.store.open(at.path, buffer);
    }

    @Override
    public FSDataOutputStream create(Path path, FsPermission mode, boolean overwrite, int buffer, short copies, long block, Progressable progress) throws IOException {
        Place at = place(path);
        return at.store.create(at.path, overwrite, buffer, progress);
    }

    @Override
    public FSDataOutputStream append(Path path, int buffer, Progressable progress) throws IOException {
        Place at = place(path);
        return at.store.append(at.path, buffer, progress);
    }

    @Override
    public boolean mkdirs(Path path, FsPermission mode) throws IOException {
        Place at = place(path);
        return at.store.mkdirs(at.path);
    }

    @Override
    public boolean delete(Path path, boolean recursive) throws IOException {
        Place at = place(path);
        if (at.isMountPoint) throw new IOException(path + " is a mount point, and cannot be deleted");
        return at.store.delete(at.path, recursive);
    }

    /** As on HDFS, a folder receives the source. Hive tries names until one is free, so none is ever replaced. */
    @Override
    public boolean rename(Path source, Path target) throws IOException {
        if (exists(target) && getFileStatus(target).isDirectory()) target = new Path(target, source.getName());
        Place from = place(source), to = place(target);
        if (from.path.equals(to.path)) return true;
        if (from.store instanceof RawLocalFileSystem disk && to.store == disk) {
            try { // Unlike a rename, a link fails on a name that another host has just taken.
                Files.createLink(disk.pathToFile(to.path).toPath(), disk.pathToFile(from.path).toPath());
                return disk.delete(from.path, false);
            } catch (IOException takenOrUnlinkable) {
                // The way below tells which.
            }
        }
        synchronized (MountedFileSystem.class) {
            if (exists(target)) return false;
            if (from.store == to.store) return from.store.rename(from.path, to.path);
            return FileUtil.copy(from.store, from.path, to.store, to.path, true, getConf());
        }
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
        Place at = place(path);
        FileStatus real = at.isYetToBeMade() ? new FileStatus(0, true, 1, BLOCK, 0, at.path) : at.store.getFileStatus(at.path);
        return named(real, makeQualified(path));
    }

    @Override
    public FileStatus[] listStatus(Path path) throws IOException {
        FileStatus own = getFileStatus(path);
        if (own.isFile()) return new FileStatus[] {own};
        Place at = place(path);
        if (at.isYetToBeMade()) return new FileStatus[0];
        return Arrays.stream(at.store.listStatus(at.path))
                .map(each -> named(each, new Path(own.getPath(), new Path(null, null, "./" + each.getPath().getName()))))
                .sorted()
                .toArray(FileStatus[]::new);
    }

    /** Hive reads a table or a partition whose folder has gone as empty. Only input formats look for files in these two ways. */
    @Override
    public FileStatus[] globStatus(Path pattern, PathFilter filter) throws IOException {
        FileStatus[] found = super.globStatus(pattern, filter);
        if (found != null || exists(pattern)) return found;
        return new FileStatus[] {new FileStatus(0, true, 1, BLOCK, 0, makeQualified(pattern))};
    }

    @Override
    public RemoteIterator<LocatedFileStatus> listLocatedStatus(Path path) throws IOException {
        return exists(path) ? super.listLocatedStatus(path) : RemoteIterators.remoteIteratorFromIterable(List.of());
    }

    private static FileStatus named(FileStatus real, Path path) {
        String user = System.getProperty("user.name");
        FsPermission mode = new FsPermission((short) (real.isDirectory() ? 0755 : 0644));
        return new FileStatus(real.getLen(), real.isDirectory(), 1, BLOCK, real.getModificationTime(), 0, mode, user, user, path);
    }
}
