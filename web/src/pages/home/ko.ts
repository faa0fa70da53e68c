export const ko: Record<string, string> = {
  "Needs a decision": "결정이 필요한 일",
  "Nothing waits for you.": "기다리는 일이 없습니다.",
  "open vote": "투표 진행 중",
  "Nobody has voted yet.": "아직 아무도 투표하지 않았습니다.",
  capped: "한도 도달",
  "It reached its spending cap, so some items were not asked.":
    "한도에 도달해 일부 항목은 묻지 않았습니다.",
  "It stopped before its end. What it did is kept.":
    "끝나기 전에 멈췄습니다. 한 일은 보관되어 있습니다.",
  incomplete: "미완료",
  "Some items ended in an error, and can be asked again.":
    "일부 항목이 오류로 끝났으며, 다시 물을 수 있습니다.",
  "Open to resume": "열어서 재개",
  "(and {count} more)": "(외 {count}개)",
  "follow-up": "후속 실행",
  "This starts one new run.": "새 실행 하나를 시작합니다.",
  Home: "홈",
  "Launch a job": "작업 시작",
  "Compare models": "모델 비교",
  "Nothing is running.": "실행 중인 것이 없습니다.",
  "All runs": "모든 실행",
};
