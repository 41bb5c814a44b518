import java.io.*;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.mapred.*;
import org.apache.hadoop.mapred.lib.*;
import org.apache.hadoop.mapred.lib.aggregate.*;

/** Answers each line of stdin with Hadoop's own classes. Words are in hex, after an x. */
public class Oracle {
  static final HexFormat HEX = HexFormat.of();
  static final JobConf CONF = new JobConf(false);

  static Text text(String word) { return new Text(HEX.parseHex(word.substring(1))); }

  static String string(String word) { return text(word).toString(); }

  static byte[] serialized(Writable w) throws IOException {
    var bytes = new ByteArrayOutputStream();
    w.write(new DataOutputStream(bytes));
    return bytes.toByteArray();
  }

  static CompressionCodec codec(String word) throws Exception {
    return (CompressionCodec) org.apache.hadoop.util.ReflectionUtils.newInstance(Class.forName(string(word)), new Configuration());
  }

  static Object answer(String[] w) throws Exception {
    switch (string(w[0])) {
      case "hash":
        return new HashPartitioner<Text, Text>().getPartition(text(w[1]), null, 1009);
      case "partition": {
        JobConf conf = new JobConf(CONF);
        if (w[1].length() > 1) conf.set("mapreduce.partition.keypartitioner.options", string(w[1]));
        var partitioner = new KeyFieldBasedPartitioner<Text, Text>();
        partitioner.configure(conf);
        return partitioner.getPartition(text(w[2]), null, 1009);
      }
      case "compare": {
        JobConf conf = new JobConf(CONF);
        conf.set("mapreduce.partition.keycomparator.options", string(w[1]));
        var comparator = new KeyFieldBasedComparator<Text, Text>();
        comparator.configure(conf);
        byte[] a = serialized(text(w[2])), b = serialized(text(w[3]));
        return Integer.signum(comparator.compare(Arrays.copyOf(a, a.length + 1), 0, a.length, Arrays.copyOf(b, b.length + 1), 0, b.length));
      }
      case "aggregate": {
        var report = new StringBuilder();
        var values = Arrays.stream(w, 2, w.length).map(Oracle::text).iterator();
        new ValueAggregatorReducer<Text, Text>().reduce(text(w[1]), values, (k, v) -> report.append(k + "\t" + v), Reporter.NULL);
        return report;
      }
      case "write": {
        var type = SequenceFile.CompressionType.valueOf(string(w[2]));
        try (var out = SequenceFile.createWriter(new Configuration(), SequenceFile.Writer.file(new Path(string(w[1]))),
            SequenceFile.Writer.keyClass(LongWritable.class), SequenceFile.Writer.valueClass(Text.class), SequenceFile.Writer.compression(type, codec(w[3])))) {
          for (int i = 4; i < w.length; i++) out.append(new LongWritable(i - 10), text(w[i]));
        }
        return "";
      }
      case "read": {
        var lines = new StringBuilder();
        Path path = new Path(string(w[1]));
        long size = new File(string(w[1])).length();
        for (long at = 0; at < size; at += 150_000) {
          var in = new SequenceFileRecordReader<LongWritable, Text>(new Configuration(), new FileSplit(path, at, Math.min(150_000, size - at), new String[0]));
          LongWritable key = in.createKey();
          for (Text value = in.createValue(); in.next(key, value); ) lines.append(key + "\t" + value + "\n");
          in.close();
        }
        return lines;
      }
      default:
        throw new IllegalArgumentException(string(w[0]));
    }
  }

  public static void main(String[] args) throws Exception {
    var in = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = in.readLine()) != null; ) {
      System.out.println(HEX.formatHex(answer(line.split(" ")).toString().getBytes("UTF-8")));
    }
  }
}
