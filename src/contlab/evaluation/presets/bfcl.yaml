version: 1
summary: One turn; the calls' names, types and values against the possible answers (the AST check).
source: Berkeley Function Calling Leaderboard, https://github.com/ShishirPatil/gorilla
download: hf://datasets/gorilla-llm/Berkeley-Function-Calling-Leaderboard/BFCL_v3_simple.json
id: id
join: possible_answer
convert: contlab.evaluation.routing.bfcl.rows:converted
max_tokens: 4096
